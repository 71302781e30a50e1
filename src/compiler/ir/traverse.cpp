#include "compiler/ir/traverse.h"

#include <algorithm>
#include <unordered_map>
#include <unordered_set>

namespace lw::inline ir {
namespace {

// Most expressions are small trees, for which a table of seen nodes costs more than it saves. The table is
// started only after this many nodes, which is soon enough to keep the work on a DAG linear.
constexpr int kNodesBeforeMemo = 64;

template <typename Rule>
class Rewriter {
 public:
  explicit Rewriter(const Rule& rule) : rule_(rule) {}

  Expr operator()(const Expr& expr) {
    if (expr.args().empty()) return rule_(expr);
    if (const auto found = done_.find(expr.id()); found != done_.end()) return found->second;
    // Most nodes stay as they are, so the operands are copied only when one changes.
    std::vector<Expr> args;
    for (size_t i = 0; i < expr.args().size(); ++i) {
      Expr arg = (*this)(expr.arg(i));
      if (arg.id() == expr.arg(i).id()) continue;
      if (args.empty()) args = expr.args();
      args[i] = std::move(arg);
    }
    Expr result = args.empty() ? rule_(expr) : rule_(expr.with(std::move(args)));
    // Only indices go unremembered: sharing among values decides how much code is generated.
    if (++nodes_ > kNodesBeforeMemo || expr.type() != DType::I64) done_.emplace(expr.id(), result);
    return result;
  }

 private:
  const Rule& rule_;
  std::unordered_map<const void*, Expr> done_;
  int nodes_ = 0;
};

void visit_once(const Expr& expr, const std::function<void(const Expr&)>& visitor,
                std::vector<const void*>& entered) {
  if (!expr.args().empty()) {
    const auto place = std::ranges::lower_bound(entered, expr.id());
    if (place != entered.end() && *place == expr.id()) return;
    entered.insert(place, expr.id());
  }
  visitor(expr);
  for (const Expr& arg : expr.args()) visit_once(arg, visitor, entered);
}

template <typename Test>
bool any_node(const Expr& root, const Test& test) {
  if (root.tree_size() <= kNodesBeforeMemo) {
    return test(root) ||
           std::ranges::any_of(root.args(), [&](const Expr& arg) { return any_node(arg, test); });
  }
  bool found = false;
  visit(root, [&](const Expr& expr) { found = found || test(expr); });
  return found;
}

}  // namespace

void visit(const Expr& root, const std::function<void(const Expr&)>& visitor) {
  if (root.args().empty()) return visitor(root);
  std::vector<const void*> entered;
  entered.reserve(kNodesBeforeMemo);
  visit_once(root, visitor, entered);
}

Expr rewrite(const Expr& root, const std::function<Expr(const Expr&)>& rule) { return Rewriter(rule)(root); }

Expr substitute(const Expr& root, const Substitution& values) {
  const auto replace = [&](const Expr& expr) {
    if (expr.op() != Op::Var) return expr;
    const auto found = std::ranges::find(values, expr.name(), &Substitution::value_type::first);
    return found == values.end() ? expr : found->second;
  };
  return Rewriter(replace)(root);
}

bool mentions(const Expr& root, Symbol variable) {
  return any_node(root, [&](const Expr& expr) { return expr.op() == Op::Var && expr.name() == variable; });
}

bool contains(const Expr& root, Op op) {
  return any_node(root, [&](const Expr& expr) { return expr.op() == op; });
}

std::vector<Expr> conjuncts_of(const Expr& condition) {
  if (condition.op() != Op::And) return {condition};
  std::vector<Expr> all = conjuncts_of(condition.arg(0));
  std::ranges::move(conjuncts_of(condition.arg(1)), std::back_inserter(all));
  return all;
}

std::vector<Expr> loads_in(const Expr& root) {
  std::vector<Expr> loads;
  visit(root, [&](const Expr& expr) {
    if (expr.is_load() && std::ranges::find(loads, expr) == loads.end()) loads.push_back(expr);
  });
  return loads;
}

std::vector<Expr> certain_loads(const Expr& root) {
  std::vector<Expr> loads;
  std::unordered_set<const void*> seen;
  for (std::vector<Expr> pending{root}; !pending.empty();) {
    const Expr expr = pending.back();
    pending.pop_back();
    if (!seen.insert(expr.id()).second) continue;
    if (expr.is_load() && std::ranges::count(loads, expr) == 0) loads.push_back(expr);
    const std::vector<Expr>& args = expr.args();
    pending.insert(pending.end(), args.begin(), expr.op() == Op::Select ? args.begin() + 1 : args.end());
  }
  return loads;
}

}  // namespace lw::inline ir
