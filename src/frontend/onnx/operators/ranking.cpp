#include <algorithm>

#include "compiler/ir/simplify.h"
#include "frontend/onnx/node_reader.h"
#include "frontend/onnx/open_views.h"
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
  const Expr rows = node.sizes(values).front();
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
    winners = reshape_open(node, winners, {rows, simplify(node.sizes(winners)[1] * run)});
    values = take(node, values, winners, worst);
    positions = positions ? take(node, *positions, winners, 0) : winners;
  }
  return {values, *positions};
}

graph::ValueId import_top_k(NodeReader& node) {
  const graph::ValueId x = node.input(0);
  const Sizes sizes = node.sizes(x);
  const size_t dimension = dimension_of(node.integer("axis", -1), sizes.size());
  const Expr count = node.opset() >= 10 ? node.size_input(1) : node.required<int64_t>("k");
  if (!node.decide(count >= 0 && count <= sizes[dimension]))
    fail("cannot take {} of {} elements", node.in_example(count), node.in_example(sizes[dimension]));
  const bool largest = node.flag("largest", true);
  // The results are sorted either way.
  node.has_no_effect("sorted");
  const Sizes wanted = ops::replaced(sizes, dimension, count);
  if (ops::product_of(wanted) == 0) {
    if (node.wants_output(1)) node.set_output(1, node.filled(ops::TensorType::of(DType::I64, wanted), 0));
    return node.filled(ops::TensorType::of(node.type(x).type, wanted), 0);
  }

  ops::Dimensions order = ops::dimensions(0, sizes.size());
  std::swap(order[dimension], order.back());
  const graph::ValueId turned = node.transpose(x, order);
  const Sizes rows = ops::part(node.sizes(turned), 0, sizes.size() - 1);
  const auto [values, positions] =
      best_of_rows(node, reshape_open(node, turned, {ops::product_of(rows), sizes[dimension]}),
                   std::min(room_for(count), room_for(sizes[dimension])), largest);
  const auto finished = [&](graph::ValueId best) {
    return node.transpose(reshape_open(node, node.slice(best, 1, 0, count), ops::joined(rows, {count})),
                          order);
  };
  if (node.wants_output(1)) node.set_output(1, finished(positions));
  return finished(values);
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
    x = reshape_open(node, x,
                     ops::joined(ops::part(type.sizes(), 0, dimension),
                                 {ops::count_over(type, ops::dimensions(dimension, rank))}));
  const graph::ValueId first = node.compute(
      ops::position_of(node.type(x), ops::Extreme::Largest, ops::Tie::First, dimension, true), {x});
  const graph::ValueId is_first =
      node.binary(Op::Eq, first, node.count_up(node.sizes(x)[dimension], dimension, node.rank(x)));
  return reshape_open(node, node.cast(is_first, type.type), type.sizes());
}

}  // namespace

std::vector<Operator> ranking_operators() {
  return {{"Hardmax", 1, import_hardmax}, {"TopK", 1, import_top_k, {1}}};
}

}  // namespace lw::importer
