#pragma once

#include <map>
#include "compiler/rules/draft.h"

namespace lw::rules {

/// Recurrences, and the stages that read them as they go, which are scheduled together.
struct RecurrenceGroup {
  /// A nest of the tree's root: a recurrence, a system of them, or a plain stage that follows one.
  struct Part {
    std::vector<Symbol> stages;
    /// The position of the axis that its steps run along, in each of its stages.
    size_t time = 0;
    bool is_follower = false;
    /// Whether it takes its steps in the loop of the part before it, and how many it then lags behind.
    bool shares_steps = false;
    int64_t delay = 0;
    /// Whether a follower's loop has to run from its last point to its first for that.
    bool is_reversed = false;
  };
  /// By stage, the position of an axis at whose points no stage reads another's.
  using IndependentAxis = std::map<Symbol, size_t>;

  std::vector<Part> parts;
  /// Outermost first.
  std::vector<IndependentAxis> independent;

  [[nodiscard]] std::vector<Symbol> stages() const;
  [[nodiscard]] bool has(Symbol stage) const;
};

/// Among the stages that are still to be scheduled. On a GPU, each has one part.
std::vector<RecurrenceGroup> find_recurrence_groups(const Draft& draft);

/// The group whose last stage this is.
std::optional<RecurrenceGroup> group_ending_at(const Draft& draft, Symbol stage);

/// The loop that runs along an axis of a stage, or along a tile of that axis.
Symbol loop_along(const LoopTree& tree, Symbol stage, size_t axis);

/// Cuts each independent axis into tiles, and merges the parts along those and along the steps that they
/// share. Returns the loops over tiles, which are now outermost. Directly inside them are the loops over
/// steps.
std::vector<Symbol> merge_parts(Draft& draft, const RecurrenceGroup& group, const std::vector<Expr>& tiles);

}  // namespace lw::rules
