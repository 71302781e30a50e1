#include "frontend/onnx/node_reader.h"
#include "frontend/ops/rearrange.h"
#include "frontend/ops/scan.h"

namespace lw::importer {
namespace {

using ops::Statistic;

/// The axes are an input from `opset` on.
Operator reduction(std::string_view name, Statistic statistic, int opset = 18) {
  const auto import = [statistic, opset](NodeReader& node) {
    const graph::ValueId x = node.input(0);
    ops::Dimensions reduced =
        sorted_dimensions_of(node.moved_integers("axes", opset, 1).value_or(Shape()), node.rank(x));
    const bool none_means_none = node.opset() >= opset && node.flag("noop_with_empty_axes");
    if (reduced.empty() && !none_means_none) reduced = ops::dimensions(0, node.rank(x));
    return node.reduce(x, statistic, reduced, node.flag("keepdims", true));
  };
  return {name, 1, import, {1}};
}

Import position_of(ops::Extreme extreme) {
  return [extreme](NodeReader& node) {
    const graph::ValueId x = node.input(0);
    const size_t dimension = dimension_of(node.integer("axis", 0), node.rank(x));
    if (node.decide(equal(node.type(x).size(dimension), 0)))
      fail("an empty dimension has no extreme element");
    const ops::Tie tie = node.flag("select_last_index") ? ops::Tie::Last : ops::Tie::First;
    return node.compute(ops::position_of(node.type(x), extreme, tie, dimension, node.flag("keepdims", true)),
                        {x});
  };
}

Import cumulative(Op op) {
  return [op](NodeReader& node) {
    graph::ValueId x = node.input(0);
    const ops::TensorType type = node.type(x);
    const size_t rank = type.shape.size();
    const size_t dimension = dimension_of(node.scalar_input(1).cast(DType::I64).integer(), rank);
    const auto reversed = [&](graph::ValueId value) {
      return node.flag("reverse") ? node.compute(ops::reverse(type, {dimension}), {value}) : value;
    };
    x = reversed(x);
    if (node.flag("exclusive") && node.decide(type.size(dimension) > 0)) {
      const ops::TensorType first = ops::TensorType::of(type.type, ops::replaced(type.sizes(), dimension, 1));
      x = node.concatenate(
          {node.filled(first, op == Op::Mul ? 1 : 0), node.slice(x, dimension, 0, type.size(dimension) - 1)},
          dimension);
    }
    const auto combine = [op](const Expr& a, const Expr& b) { return Expr::make(op, {a, b}); };
    return reversed(node.compute(ops::running(type, dimension, combine), {x}));
  };
}

Expr log_of_sum_of_exponentials(const Expr& a, const Expr& b) {
  const Expr larger = maximum(a, b);
  return select(ops::is_infinite(larger), larger,
                larger + ops::log1p(Expr::make(Op::Exp, {minimum(a, b) - larger})));
}

graph::ValueId import_log_cum_sum_exp(NodeReader& node) {
  const graph::ValueId x = node.input(0);
  const size_t dimension = dimension_of(node.integer("axis", 0), node.rank(x));
  return node.compute(ops::running(node.type(x), dimension, log_of_sum_of_exponentials), {x});
}

}  // namespace

std::vector<Operator> reduction_operators() {
  return {
      {"ArgMax", 1, position_of(ops::Extreme::Largest)},
      {"ArgMin", 1, position_of(ops::Extreme::Smallest)},
      {"CumProd", 26, cumulative(Op::Mul), {1}},
      {"CumSum", 11, cumulative(Op::Add), {1}},
      {"LogCumSumExp", 29, import_log_cum_sum_exp},
      reduction("ReduceL1", Statistic::SumOfMagnitudes),
      reduction("ReduceL2", Statistic::EuclideanNorm),
      reduction("ReduceLogSum", Statistic::LogOfSum),
      reduction("ReduceLogSumExp", Statistic::LogSumExp),
      reduction("ReduceMax", Statistic::Maximum),
      reduction("ReduceMean", Statistic::Mean),
      reduction("ReduceMin", Statistic::Minimum),
      reduction("ReduceProd", Statistic::Product),
      reduction("ReduceSum", Statistic::Sum, 13),
      reduction("ReduceSumSquare", Statistic::SumOfSquares),
  };
}

}  // namespace lw::importer
