#include <algorithm>

#include "frontend/onnx/node_reader.h"
#include "frontend/ops/select_best.h"

namespace lw::importer {
namespace {

/// A round of groups leaves at most a quarter of a row.
constexpr int64_t kCandidatesForEachWinner = 4;
constexpr int64_t kSmallestGroup = 32;
/// The work for an element grows with its group, so beyond this size merging is quicker.
constexpr int64_t kLargestGroup = 64;

graph::ValueId take(NodeReader& node, graph::ValueId rows, graph::ValueId positions, const Expr& beyond) {
  return node.compute(ops::take_from_rows(node.type(rows), node.type(positions), beyond), {rows, positions},
                      graph::Preference::RowMajor);
}

/// The best `count` of each row, and their positions. A first round sorts small groups. If few win in each,
/// the winners meet in groups again. Otherwise a merge sort goes on, which drops all but the best of each
/// run.
std::pair<graph::ValueId, graph::ValueId> best_of_rows(NodeReader& node, graph::ValueId values, int64_t count,
                                                       bool largest) {
  const Expr worst = ops::worst_of(node.type(values).type, largest);
  const int64_t rows = node.shape(values).front();
  const int64_t group = std::clamp(kCandidatesForEachWinner * count, kSmallestGroup, kLargestGroup);
  const bool few_win = kCandidatesForEachWinner * count <= group;
  std::optional<graph::ValueId> positions;
  // The length of the sorted runs that make up each row.
  int64_t run = 0;
  while (!positions || node.shape(values).back() > run) {
    const ops::TensorType candidates = node.type(values);
    Computation round = !positions || few_win
                            ? ops::best_of_groups(candidates, std::min(group, candidates.shape.back()),
                                                  std::min(group, count), largest)
                            : ops::best_of_pairs(candidates, run, std::min(2 * run, count), largest);
    graph::ValueId winners = node.compute(std::move(round), {values}, graph::Preference::RowMajor);
    run = node.shape(winners).back();
    winners = node.reshape(winners, {rows, node.shape(winners)[1] * run});
    values = take(node, values, winners, worst);
    positions = positions ? take(node, *positions, winners, 0) : winners;
  }
  return {values, *positions};
}

graph::ValueId import_top_k(NodeReader& node) {
  const graph::ValueId x = node.input(0);
  const Shape shape = node.shape(x);
  const size_t dimension = dimension_of(node.integer("axis", -1), shape.size());
  const int64_t count =
      node.opset() >= 10 ? node.scalar_input(1).cast(DType::I64).integer() : node.required<int64_t>("k");
  if (count < 0 || count > shape[dimension]) fail("cannot take {} of {} elements", count, shape[dimension]);
  const bool largest = node.flag("largest", true);
  // The results are sorted either way.
  node.has_no_effect("sorted");

  const Shape wanted = ops::replaced(shape, dimension, count);
  if (element_count(wanted) == 0) {
    if (node.wants_output(1)) node.set_output(1, node.filled({DType::I64, wanted}, 0));
    return node.filled({node.type(x).type, wanted}, 0);
  }
  ops::Dimensions order = ops::dimensions(0, shape.size());
  std::swap(order[dimension], order.back());
  const graph::ValueId turned = node.transpose(x, order);
  const Shape result = ops::replaced(node.shape(turned), shape.size() - 1, count);
  const auto [values, positions] = best_of_rows(
      node, node.reshape(turned, {element_count(wanted) / count, shape[dimension]}), count, largest);
  if (node.wants_output(1)) node.set_output(1, node.transpose(node.reshape(positions, result), order));
  return node.transpose(node.reshape(values, result), order);
}

graph::ValueId import_hardmax(NodeReader& node) {
  graph::ValueId x = node.input(0);
  const ops::TensorType type = node.type(x);
  // Before opset 13, every dimension from the axis on is one row.
  const bool flattens = node.opset() < 13;
  const size_t rank = type.shape.size();
  const size_t dimension = dimension_of(node.integer("axis", flattens ? 1 : -1), rank);
  if (element_count(type.shape) == 0) return x;
  if (flattens)
    x = node.reshape(x, ops::joined(ops::part(type.shape, 0, dimension),
                                    {element_count(ops::part(type.shape, dimension, rank))}));
  const graph::ValueId first = node.compute(
      ops::position_of(node.type(x), ops::Extreme::Largest, ops::Tie::First, dimension, true), {x});
  const graph::ValueId is_first =
      node.binary(Op::Eq, first, node.count_up(node.shape(x)[dimension], dimension, node.rank(x)));
  return node.reshape(node.cast(is_first, type.type), type.shape);
}

}  // namespace

std::vector<Operator> ranking_operators() {
  return {{"Hardmax", 1, import_hardmax}, {"TopK", 1, import_top_k, {1}}};
}

}  // namespace lw::importer
