// Offers the scheduler a contraction together with the nodes that need only some of its rows, or only some of
// its columns, for a part of their results. Brackets mark a fused node.
//
//   MatMul -> Softmax -> MatMul           =>  [MatMul, Softmax, MatMul]       by rows
//   Conv -> depthwise Conv -> ReduceMean      [Conv, depthwise Conv, Mean]    by columns
//
// If other nodes read the group's result too, one reduction of that result can still join (side_total.cpp).

#include "frontend/graph/passes/group_for_tiling.h"

#include <algorithm>
#include <map>
#include <set>

#include "compiler/ir/contraction.h"
#include "frontend/graph/edit.h"
#include "frontend/graph/merge_nodes.h"
#include "frontend/graph/passes/divide_after_product.h"
#include "frontend/graph/passes/side_total.h"
#include "frontend/graph/readers.h"
#include "frontend/ops/winograd.h"

namespace lw::graph {
namespace {

/// Keeps a task's expressions, and so the time to compile it, small.
constexpr size_t kMostNodesInGroup = 8;

/// Positions in a shape.
using Dimensions = std::set<size_t>;

/// A node's contraction, if it has exactly one.
struct Product {
  /// The dimensions of its result that are its rows, and those that are its columns.
  std::vector<Dimensions> sides;
  bool has_weights = false;
};

std::optional<Product> product_in(const Computation& computation) {
  if (std::ranges::count_if(computation.stages, has_reuse) != 1) return std::nullopt;
  const Stage& stage = *std::ranges::find_if(computation.stages, has_reuse);
  const Contraction contraction = find_contraction(stage).value_or(Contraction());
  const std::unordered_set<Symbol> varying = varying_tensors(computation);
  Product product{.has_weights = !std::ranges::all_of(
                      stage.loads(), [&](const Expr& load) { return varying.contains(load.name()); })};
  if (extents_of(stage.axes) != extents_of(computation.stages.back().axes)) return product;
  for (const std::vector<Axis>& axes : {contraction.rows, contraction.columns}) {
    Dimensions& side = product.sides.emplace_back();
    for (const Axis& axis : axes)
      side.insert(std::ranges::find(stage.axes, axis.name, &Axis::name) - stage.axes.begin());
  }
  return product;
}

/// Whether all that a node computes from some values keeps each of their `dimensions` where it is.
bool keeps(const Node& node, const std::set<ValueId>& values, const Dimensions& dimensions) {
  const Computation& computation = *node.computation();
  const std::vector<Tensor> arguments = computation.arguments();
  std::set<Symbol> derived;
  for (size_t i = 0; i < node.inputs.size(); ++i) {
    if (values.contains(node.inputs[i])) derived.insert(arguments[i].name);
  }
  for (const Stage& stage : computation.stages) {
    for (const Expr& load : stage.loads()) {
      if (!derived.contains(load.name())) continue;
      const auto is_kept = [&](size_t d) {
        return d < stage.axes.size() && load.arg(d) == stage.axes[d].var();
      };
      if (stage.is_recurrence() || !std::ranges::all_of(dimensions, is_kept)) return false;
      derived.insert(stage.outputs.begin(), stage.outputs.end());
    }
  }
  return true;
}

bool reduces(const Node& node) {
  return std::ranges::any_of(node.computation()->stages,
                             [](const Stage& stage) { return stage.reduction.has_value(); });
}

/// The longest run of nodes from `first` on that keep one of its sides, and of which only the last has other
/// readers.
std::vector<const Node*> group_from(const Node& first, const Product& product, const Readers& readers) {
  std::vector<Dimensions> sides = product.sides;
  std::vector<const Node*> members{&first};
  std::set<ValueId> values{first.output};
  std::set<const Node*> waiting;
  size_t length = 1;
  while (members.size() < kMostNodesInGroup && !readers.is_output(members.back()->output)) {
    for (const Node* reader : readers.of(members.back()->output)) waiting.insert(reader);
    if (waiting.empty() || (*waiting.begin())->computation() == nullptr) break;
    const Node& next = *waiting.extract(waiting.begin()).value();
    std::erase_if(sides, [&](const Dimensions& side) { return !keeps(next, values, side); });
    // Weights are reused best by a product that runs alone, over all of its rows.
    const bool multiplies = std::ranges::any_of(next.computation()->stages, has_reuse);
    const std::optional<Product> second = product_in(*next.computation());
    if (sides.empty() || (multiplies && (product.has_weights || !second || second->has_weights))) break;
    members.push_back(&next);
    values.insert(next.output);
    if (waiting.empty() && reduces(next)) length = members.size();
    if (multiplies) break;
  }
  members.resize(length);
  return members;
}

}  // namespace

std::vector<Node> group_for_tiling(const Graph& graph, const std::vector<Node>& nodes,
                                   const MayChange& may_change) {
  const Readers readers(graph, nodes);
  std::map<const Node*, std::optional<Node>> replaced;
  const auto is_taken = [&](const Node* node) { return replaced.contains(node); };
  for (const Node& node : nodes) {
    const std::optional<Product> product =
        node.computation() != nullptr ? product_in(*node.computation()) : std::nullopt;
    if (!product || product->sides.empty() || !may_change(node)) continue;
    const std::vector<const Node*> members = group_from(node, *product, readers);
    const Node* reader = nullptr;
    std::optional<Node> total;
    for (const Node* each : readers.of(members.back()->output)) {
      if (total || is_taken(each) || readers.of(members.back()->output).size() == 1) continue;
      total = reduced_by_rows(*each);
      reader = each;
    }
    // Winograd's algorithm gains more than a shared tile would, and needs a task of its own.
    if ((members.size() == 1 && !total) || std::ranges::any_of(members, is_taken) ||
        !ops::winograd_variants(*node.computation()).empty())
      continue;

    Node group = merge_nodes(members);
    if (members.back()->preference != Preference::LikeInput) group.preference = members.back()->preference;
    divide_after_product(std::get<Computation>(group.definition));
    for (const Node* member : members) replaced[member] = std::nullopt;
    if (total) replaced[reader] = std::nullopt;
    // In the place of the last member, where all the inputs exist.
    replaced[members.back()] = total ? with_total(group, *total) : std::move(group);
  }
  std::vector<Node> result;
  for (const Node& node : nodes) {
    if (!is_taken(&node)) {
      result.push_back(node);
    } else if (std::optional<Node>& group = replaced.at(&node)) {
      result.push_back(std::move(*group));
    }
  }
  return result;
}

}  // namespace lw::graph
