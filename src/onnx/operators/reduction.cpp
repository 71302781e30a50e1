#include "onnx/node_reader.h"
#include "ops/reduce.h"

namespace lw::importer {
namespace {

using ops::Statistic;

/// The axes are an input from `opset` on.
Operator reduction(std::string_view name, Statistic statistic, int opset = 18) {
  const auto import = [statistic, opset](NodeReader& node) {
    const ValueId x = node.input(0);
    Dimensions reduced =
        sorted_dimensions_of(node.moved_integers("axes", opset, 1).value_or(Shape()), node.rank(x));
    const bool none_means_none = node.opset() >= opset && node.flag("noop_with_empty_axes");
    if (reduced.empty() && !none_means_none) reduced = dimensions(0, node.rank(x));
    return node.compute(ops::reduce(node.type(x), statistic, reduced, node.flag("keepdims", true)), {x});
  };
  return {name, 1, import, {1}};
}

Import position_of(ops::Extreme extreme) {
  return [extreme](NodeReader& node) {
    const ValueId x = node.input(0);
    const size_t dimension = dimension_of(node.integer("axis", 0), node.rank(x));
    const ops::Tie tie = node.flag("select_last_index") ? ops::Tie::Last : ops::Tie::First;
    return node.compute(ops::position_of(node.type(x), extreme, tie, dimension, node.flag("keepdims", true)),
                        {x});
  };
}

}  // namespace

std::vector<Operator> reduction_operators() {
  return {
      {"ArgMax", 1, position_of(ops::Extreme::Largest)},
      {"ArgMin", 1, position_of(ops::Extreme::Smallest)},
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
