#pragma once

#include <map>
#include <set>

#include "compiler/ir/lanes.h"
#include "compiler/ir/traverse.h"
#include "compiler/rules/derive.h"
#include "compiler/rules/fusion/group.h"
#include "compiler/schedule/loop_tree.h"
#include "support/base/arithmetic.h"

namespace lw::rules {

/// A sketch under construction. Every hole comes with a suggested value, and every step is applied at once
/// with those values, so that later rules can look at real loops and regions.
class Draft {
 public:
  Draft(const Computation& computation, const Target& target)
      : hints(computation.hints), tree_(computation), target_(&target) {}

  [[nodiscard]] const LoopTree& tree() const { return tree_; }
  [[nodiscard]] const Target& target() const { return *target_; }
  /// The points of a stage that one vector holds.
  [[nodiscard]] int64_t lanes(const Stage& stage) const { return target_->lanes(lane_bytes(stage.values)); }
  [[nodiscard]] int64_t extent_of(Symbol loop) const { return tree_.path_to(loop).back()->extent; }
  /// Whether these are the innermost loops round a stage, in this order, at every point that has further
  /// steps.
  [[nodiscard]] bool ends_with_loops(Symbol stage, const std::vector<Symbol>& loops) const;
  [[nodiscard]] bool has_stage(Symbol name) const;

  [[nodiscard]] bool has_hint(Symbol stage, Hint::Kind kind) const;
  /// Whether a hint says which axes to vectorise or to unroll.
  [[nodiscard]] bool has_loop_hints(const Stage& stage) const;
  /// Those of a stage's axes that hints of one kind name, in the stage's order.
  [[nodiscard]] std::vector<Axis> hinted_axes(const Stage& stage, Hint::Kind kind) const;

  /// The variable `stage.name`, or a constant if there is no choice. `suggested` joins `values`.
  Expr hole(const HoleRole& role, std::string_view name, std::vector<int64_t> values, int64_t suggested);
  /// A hole that is true or false.
  Expr flag(const HoleRole& role, std::string_view name, bool suggested);
  /// Constrains the holes in a condition.
  void require(const Expr& condition);
  /// Whether a condition on the holes holds for their suggested values.
  [[nodiscard]] bool suggests(const Expr& condition) const;
  void add(Step step, const Expr& when = boolean(true));

  /// Makes all the steps that `add_steps` adds depend on a condition.
  void only_where(const Expr& condition, const std::function<void()>& add_steps);
  /// Adds a step unless it is refused. A draft that returns false must be dropped.
  [[nodiscard]] bool try_add(Step step);

  /// Adds a name to `rules`.
  void note_rule(std::string_view name);
  /// `base`, or `base` with a number if a tensor has that name.
  [[nodiscard]] Symbol fresh_tensor_name(const std::string& base) const;

  [[nodiscard]] DerivedSketch finish() const;
  /// The suggested point, for which no space need be built.
  [[nodiscard]] Schedule suggested_schedule() const;

  /// The stages that a rule has dealt with.
  std::set<Symbol> scheduled;
  /// The stages that a rule of the user's will take, which no recurrence may claim for its group.
  std::set<Symbol> reserved;
  /// A rule sets this if it has only prepared its stage for another rule.
  bool revisits = false;
  /// The names of the rules applied.
  std::vector<std::string> rules;
  /// The author's, and those that rules leave for later ones.
  std::vector<Hint> hints;
  /// By stage: the places that its loops offer to producers.
  std::map<Symbol, Sites> compute_sites;
  Fusion fusion;
  /// Of the runs of a kernel, those in which this code runs. Rarely used code is kept small.
  double share_of_runs = 1;
  /// Whether the rules should give other drafts besides their best.
  bool explores = false;
  double estimated_cycles = 0;
  Packing packing = Packing::ForThisShape;

 private:
  /// Whether a condition asks for a value that its hole does not have.
  [[nodiscard]] bool never_holds(const Expr& condition) const;

  LoopTree tree_;
  const Target* target_;
  std::vector<Sketch::Line> lines_;
  std::vector<autotune::Parameter> holes_;
  std::vector<HoleRole> roles_;
  std::vector<autotune::Constraint> constraints_;
  Substitution suggested_;
  Expr condition_ = boolean(true);
};

/// The name that a stage's loop over an axis starts with.
inline Symbol loop_name(const Stage& stage, const Axis& axis) { return stage.name().dot(axis.name.str()); }
std::vector<Symbol> loop_names(const Stage& stage, const std::vector<Axis>& axes);

/// The outer and inner loops of a split.
struct Halves {
  Symbol outer;
  Symbol inner;
};

/// Splits `loop` into `loop.o` and `loop.i`.
Halves split(Draft& draft, Symbol loop, const Expr& factor, const Expr& when = boolean(true));

/// Stores a temporary with its axes in this order, slowest first.
void store_in_order(Draft& draft, const Stage& stage, const std::vector<Axis>& order);

using base::ceil_div;
/// `ceil(a / b)`, for positive numbers that may be holes.
inline Expr ceil_div(const Expr& a, const Expr& b) { return (a + b - 1) / b; }

/// 1, 2, 3, 4, 6, 8, 12, 16, ..., up to `limit`.
std::vector<int64_t> ladder(int64_t limit);

/// 1, 2, 3, ..., `limit`.
std::vector<int64_t> up_to(int64_t limit);

}  // namespace lw::rules
