#include "compiler/rules/leaves/leaf.h"

#include <algorithm>
#include <cmath>
#include <unordered_map>

#include "compiler/ir/borders.h"
#include "compiler/rules/access.h"

namespace lw::rules {
namespace {

/// What the indices alone decide costs nothing: unrolling makes it a constant, or it is the same for many
/// vectors.
class ArithmeticCounter {
 public:
  explicit ArithmeticCounter(int64_t lanes) : lanes_(lanes) {}

  cycles::Work work;

  /// Returns whether the value depends on data.
  bool count(const Expr& expr) {
    if (expr.op() == Op::Var) return expr.type() != DType::I64;
    if (const auto known = is_data_.find(expr); known != is_data_.end()) return known->second;
    bool is_data = expr.is_load();
    for (const Expr& operand : expr.args()) is_data = count(operand) || is_data;
    if (is_data && !expr.is_load() && (expr.op() != Op::Select || count(expr.arg(0)))) add(expr);
    return is_data_[expr] = is_data;
  }

 private:
  void add(const Expr& expr) {
    const Op op = expr.op();
    const bool divides = op == Op::Div || op == Op::Mod;
    if (op == Op::Sqrt || (divides && (is_float(expr.type()) || expr.arg(1).op() != Op::Const))) {
      ++work.divisions;
    } else if (expr.type() != DType::F64 && (op == Op::Exp || op == Op::Tanh || op == Op::Erf)) {
      ++work.exponentials;
    } else if (is_math_function(op)) {
      work.calls += static_cast<double>(lanes_);
    } else {
      ++work.arithmetic;
    }
  }

  int64_t lanes_;
  std::unordered_map<Expr, bool> is_data_;
};

}  // namespace

StageView view_of(const LoopTree& tree, const Block& block) {
  const Expr written = written_element(tree, block.stage);
  StageView view{block.stage, block.results, written, in_memory_order(tree, written, block.stage.axes)};
  for (Expr& value : view.stage.values) value = with_borders_apart(value, block.axes());
  return view;
}

int64_t Piece::along(const Stage& stage, const Axis& axis) const {
  return extents.at(position_of(stage, axis));
}

double Piece::points_along(const Stage& stage, const std::vector<Axis>& axes) const {
  double points = 1;
  for (const Axis& axis : axes) points *= static_cast<double>(along(stage, axis));
  return points;
}

Leaves leaves_for(const Draft& draft, const StageView& view) {
  Leaves leaves;
  add_scatter(leaves, draft, view);
  // What runs once is not worth the time that more code takes to compile.
  if (view.stage.reduction && !is_known_at_load(draft.tree(), view.stage.name())) {
    add_window(leaves, draft, view);
    add_products(leaves, draft, view);
    // Any other leaf would keep the weights in memory a second time.
    if (!leaves.empty() && leaves.front()->shares_weights() && !leaves.front()->has_own_blocks())
      return leaves;
    add_inner_products(leaves, draft, view);
  }
  add_transposition(leaves, draft, view);
  add_stream(leaves, draft, view);
  return leaves;
}

Leaves ranked(Leaves leaves, const Piece& piece) {
  std::multimap<double, std::shared_ptr<const Leaf>> by_cycles;
  for (std::shared_ptr<const Leaf>& leaf : leaves) {
    if (const double cycles = leaf->cost(piece).total(); std::isfinite(cycles))
      by_cycles.emplace(cycles, std::move(leaf));
  }
  leaves.clear();
  for (auto& [cycles, leaf] : by_cycles) leaves.push_back(std::move(leaf));
  return leaves;
}

cycles::Work arithmetic_in(const std::vector<Expr>& exprs, int64_t lanes) {
  ArithmeticCounter counter(lanes);
  for (const Expr& root : exprs) counter.count(root);
  return counter.work;
}

cycles::Work arithmetic_of_term(const Stage& stage, int64_t lanes) {
  cycles::Work work = arithmetic_in(stage.values, lanes);
  if (!stage.reduction) return work;
  const Combiner& combiner = stage.reduction->combiner;
  Expr term = stage.values.front();
  while (term.op() == Op::Select && loads_in(term.arg(0)).empty())
    term = Expr(term.arg(term.arg(1).op() == Op::Const ? 2 : 1));
  const bool is_multiply_add = combiner.builtin() == Op::Add && term.op() == Op::Mul && is_float(term.type());
  return is_multiply_add ? work : work.add(arithmetic_in(combiner.result, lanes));
}

cycles::Work work_of_result(const StageView& view, int64_t lanes) {
  cycles::Work work = arithmetic_in(view.results, lanes);
  for (const Expr& result : view.results) work.loads += static_cast<double>(loads_in(result).size());
  work.stores = static_cast<double>(view.stage.outputs.size());
  return work;
}

}  // namespace lw::rules
