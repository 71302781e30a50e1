#include "ir/traverse.h"

#include <algorithm>
#include <unordered_map>

namespace lw {
namespace {

// Most expressions are small trees, for which a table of seen nodes costs more than it saves. The table is
// started only after this many nodes, which is soon enough to keep the work on a DAG linear.
constexpr int kNodesBeforeMemo = 64;

class Rewriter {
 public:
  explicit Rewriter(const std::function<Expr(const Expr&)>& rule) : rule_(rule) {}

  Expr operator()(const Expr& expr) {
    if (expr.args().empty()) return rule_(expr);
    if (const auto found = done_.find(expr.id()); found != done_.end()) return found->second;
    std::vector<Expr> args;
    args.reserve(expr.args().size());
    for (const Expr& arg : expr.args()) args.push_back((*this)(arg));
    Expr result = rule_(expr.with(std::move(args)));
    // Only indices go unremembered: sharing among values decides how much code is generated.
    if (++nodes_ > kNodesBeforeMemo || expr.type() != DType::I64) done_.emplace(expr.id(), result);
    return result;
  }

 private:
  const std::function<Expr(const Expr&)>& rule_;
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

}  // namespace

void visit(const Expr& root, const std::function<void(const Expr&)>& visitor) {
  std::vector<const void*> entered;
  visit_once(root, visitor, entered);
}

Expr rewrite(const Expr& root, const std::function<Expr(const Expr&)>& rule) { return Rewriter(rule)(root); }

Expr substitute(const Expr& root, const Substitution& values) {
  return rewrite(root, [&](const Expr& expr) {
    if (expr.op() != Op::Var) return expr;
    const auto found = std::ranges::find(values, expr.name(), &Substitution::value_type::first);
    return found == values.end() ? expr : found->second;
  });
}

bool mentions(const Expr& root, Symbol variable) {
  bool found = false;
  visit(root, [&](const Expr& expr) { found = found || (expr.op() == Op::Var && expr.name() == variable); });
  return found;
}

bool contains(const Expr& root, Op op) {
  bool found = false;
  visit(root, [&](const Expr& expr) { found = found || expr.op() == op; });
  return found;
}

std::vector<Expr> loads_in(const Expr& root) {
  std::vector<Expr> loads;
  visit(root, [&](const Expr& expr) {
    if (expr.is_load() && std::ranges::find(loads, expr) == loads.end()) loads.push_back(expr);
  });
  return loads;
}

}  // namespace lw
