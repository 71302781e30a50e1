// Has the producers of a concatenation write straight into its result, so that it copies nothing.
//
//   a = Conv(x)       =>  y[0 : 32] = Conv(x)
//   b = Conv(x)           y[32 : 64] = Conv(x)
//   y = Concat(a, b)

#include "frontend/graph/passes/concatenate_in_place.h"

#include <algorithm>
#include <map>
#include <set>

#include "compiler/ir/linear.h"
#include "frontend/graph/edit.h"

namespace lw::graph {
namespace {

/// A concatenation of more parts counts as one part of another: repeated doubling would never end.
constexpr size_t kMostPartsToFlatten = 256;

struct Concatenation {
  size_t dimension;
  std::vector<ValueId> parts;
};

/// Reads a map that chooses among whole inputs by its position along one dimension.
class Recogniser {
 public:
  explicit Recogniser(const Node& node)
      : node_(node), arguments_(node.computation()->arguments()), stage_(node.computation()->stages.back()) {}

  std::optional<Concatenation> run() {
    const Expr& value = stage_.values.front();
    if (stage_.reduction || value.op() != Op::Select || value.arg(0).op() != Op::Lt) return std::nullopt;
    const auto axis = std::ranges::find(stage_.axes, value.arg(0).arg(0), &Axis::var);
    if (axis == stage_.axes.end()) return std::nullopt;
    found_.dimension = axis - stage_.axes.begin();
    return take(value, 0, axis->extent) ? std::optional(found_) : std::nullopt;
  }

 private:
  /// Adds the parts that `value` reads from `begin` up to `end`, unless it does anything else.
  bool take(const Expr& value, int64_t begin, int64_t end) {
    if (value.op() != Op::Select) return take_part(value, begin, end);
    const Expr& condition = value.arg(0);
    if (condition.op() != Op::Lt || condition.arg(0) != stage_.axes[found_.dimension].var()) return false;
    const int64_t middle = condition.arg(1).as_integer().value_or(begin);
    return begin < middle && middle < end && take(value.arg(1), begin, middle) &&
           take(value.arg(2), middle, end);
  }

  bool take_part(const Expr& load, int64_t begin, int64_t end) {
    if (!load.is_load()) return false;
    const auto part = std::ranges::find(arguments_, load.name(), &Tensor::name);
    Shape shape = extents_of(stage_.axes);
    shape[found_.dimension] = end - begin;
    if (part == arguments_.end() || part->role == Role::Output || part->shape != shape) return false;
    for (size_t d = 0; d < shape.size(); ++d) {
      const Linear shift = Linear::of(stage_.axes[d].var() - load.arg(d));
      if (!shift.terms.empty() || shift.constant != (d == found_.dimension ? begin : 0)) return false;
    }
    found_.parts.push_back(node_.inputs[part - arguments_.begin()]);
    return true;
  }

  const Node& node_;
  std::vector<Tensor> arguments_;
  const Stage& stage_;
  Concatenation found_{};
};

class ConcatPlacer {
 public:
  ConcatPlacer(Graph& graph, std::vector<Node> nodes, const MayChange& may_change)
      : graph_(graph), nodes_(std::move(nodes)) {
    for (const Node& node : nodes_) {
      if (node.computation() == nullptr) continue;
      unplaced_.insert(node.output);
      if (const std::optional<Concatenation> found = Recogniser(node).run(); found && may_change(node)) {
        as_written_.emplace(node.output, *found);
        concatenations_.emplace(node.output, flattened(*found));
      }
    }
  }

  std::vector<Node> run() {
    std::vector<Node*> largest_first;
    for (Node& node : nodes_) {
      if (concatenations_.contains(node.output)) largest_first.push_back(&node);
    }
    std::ranges::stable_sort(largest_first, std::greater(),
                             [&](const Node* node) { return size(node->output); });
    for (Node* node : largest_first) {
      if (alias_longer_concat(*node) || place_parts(*node)) continue;
      // Inner concatenations that have to be computed can still write their results in place.
      concatenations_.at(node->output) = as_written_.at(node->output);
      place_parts(*node);
    }

    std::vector<Node> result;
    for (Node& node : nodes_) {
      for (const ValueId input : node.inputs) {
        if (auto copy = copies_.extract(input)) result.push_back(std::move(copy.mapped()));
      }
      result.push_back(std::move(node));
    }
    return result;
  }

 private:
  [[nodiscard]] int64_t size(ValueId value) const { return element_count(graph_.value(value).shape); }

  [[nodiscard]] Concatenation flattened(const Concatenation& outer) const {
    Concatenation flat{outer.dimension, {}};
    for (const ValueId part : outer.parts) {
      const auto inner = concatenations_.find(part);
      if (inner != concatenations_.end() && inner->second.dimension == outer.dimension &&
          inner->second.parts.size() <= kMostPartsToFlatten) {
        flat.parts.insert(flat.parts.end(), inner->second.parts.begin(), inner->second.parts.end());
      } else {
        flat.parts.push_back(part);
      }
    }
    return flat;
  }

  /// Finds the node's parts in a row among those of a longer concatenation.
  bool alias_longer_concat(Node& node) {
    if (!unplaced_.contains(node.output)) return false;
    const auto& [dimension, parts] = concatenations_.at(node.output);
    for (const Node* owner : owners_) {
      const Concatenation& longer = concatenations_.at(owner->output);
      const auto run = std::ranges::search(longer.parts, parts);
      if (longer.dimension != dimension || run.empty()) continue;
      const auto first = owner->inputs.begin() + (run.begin() - longer.parts.begin());
      node.inputs.assign(first, first + std::ssize(parts));
      node.definition = InPlaceConcat{.dimension = dimension, .owns_buffer = false};
      return true;
    }
    return false;
  }

  bool place_parts(Node& node) {
    const auto& [dimension, parts] = concatenations_.at(node.output);
    int64_t in_place = 0;
    for (const ValueId part : std::set(parts.begin(), parts.end()))
      in_place += unplaced_.contains(part) ? size(part) : 0;
    if (2 * in_place <= size(node.output)) return false;
    node.inputs.clear();
    for (const ValueId part : parts)
      node.inputs.push_back(unplaced_.erase(part) > 0 ? part : copy(part, node));
    node.definition = InPlaceConcat{.dimension = dimension, .owns_buffer = true};
    owners_.push_back(&node);
    return true;
  }

  ValueId copy(ValueId part, const Node& on_behalf_of) {
    const Value source = graph_.value(part);
    const ValueId result =
        graph_.add_value({.type = source.type, .shape = source.shape, .open = source.open});
    copies_.emplace(result, Node{on_behalf_of.origins, copy_of(source), {part}, result});
    return result;
  }

  Graph& graph_;
  std::vector<Node> nodes_;
  std::map<ValueId, Concatenation> as_written_;
  /// With the parts of nested ones in their place.
  std::map<ValueId, Concatenation> concatenations_;
  /// The computed values that no concatenation has taken yet.
  std::set<ValueId> unplaced_;
  std::vector<const Node*> owners_;
  /// By result. Each goes before the first concatenation that reads it.
  std::map<ValueId, Node> copies_;
};

}  // namespace

std::vector<Node> concatenate_in_place(Graph& graph, std::vector<Node> nodes, const MayChange& may_change) {
  return ConcatPlacer(graph, std::move(nodes), may_change).run();
}

}  // namespace lw::graph
