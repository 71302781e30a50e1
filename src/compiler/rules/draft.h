#pragma once

#include <map>
#include <set>

#include "compiler/ir/traverse.h"
#include "compiler/rules/derive.h"
#include "compiler/schedule/loop_tree.h"
#include "support/base/arithmetic.h"

namespace lw::rules {

/// A loop at which a scheduled stage invites its producers, where `when` holds.
struct ComputeSite {
  Symbol loop;
  Expr when = boolean(true);
};

/// A sketch under construction. Every hole comes with a suggested value, and every step is applied at once
/// with those values, so that later rules can look at real loops and regions.
class Draft {
 public:
  Draft(const Computation& computation, const Target& target)
      : hints(computation.hints), tree_(computation), target_(&target) {}

  [[nodiscard]] const LoopTree& tree() const { return tree_; }
  [[nodiscard]] const Target& target() const { return *target_; }
  /// The elements of `type` in one vector register.
  [[nodiscard]] int64_t lanes(DType type) const { return target_->lanes(size_of(type)); }

  [[nodiscard]] bool has_stage(Symbol name) const;

  [[nodiscard]] bool has_hint(Symbol stage, Hint::Kind kind) const;
  /// Whether a hint says which axes to vectorise or to unroll.
  [[nodiscard]] bool has_loop_hints(const Stage& stage) const;
  /// Whether a hint fixes a stage's loops or its place, which a rule for several stages would overrule.
  [[nodiscard]] bool is_pinned(const Stage& stage) const {
    return has_loop_hints(stage) || has_hint(stage.name(), Hint::Kind::Root);
  }
  /// Whether a stage is a reduction with axes of results that are unrolled, and so made together.
  [[nodiscard]] bool is_transform(const Stage& stage) const;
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

  /// Adds a step unless it is refused. A draft that returns false must be dropped.
  [[nodiscard]] bool try_add(Step step);

  /// `base`, or `base` with a number if a tensor has that name.
  [[nodiscard]] Symbol fresh_tensor_name(const std::string& base) const;

  [[nodiscard]] DerivedSketch finish() const;
  /// The suggested point, for which no space need be built.
  [[nodiscard]] Schedule suggested_schedule() const;

  /// The stages that a rule has dealt with.
  std::set<Symbol> scheduled;
  /// A rule sets this if it has only prepared its stage for another rule.
  bool revisits = false;
  /// The names of the rules applied.
  std::vector<std::string> rules;
  /// The author's, and those that rules leave for later ones.
  std::vector<Hint> hints;
  /// By root stage: the places for its producers, innermost first. A place may have several conditional
  /// names.
  std::map<Symbol, std::vector<std::vector<ComputeSite>>> compute_sites;
  double estimated_cycles = 0;
  /// The width in which the weights are packed already, for another shape; 0 if they are not.
  int64_t panel_width = 0;

 private:
  LoopTree tree_;
  const Target* target_;
  std::vector<Sketch::Line> lines_;
  std::vector<autotune::Parameter> holes_;
  std::vector<HoleRole> roles_;
  std::vector<autotune::Constraint> constraints_;
  Substitution suggested_;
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

using base::ceil_div;
/// `ceil(a / b)`, for positive numbers that may be holes.
inline Expr ceil_div(const Expr& a, const Expr& b) { return (a + b - 1) / b; }

/// 1, 2, 3, 4, 6, 8, 12, 16, ..., up to `limit`.
std::vector<int64_t> ladder(int64_t limit);

/// 1, 2, 3, ..., `limit`.
std::vector<int64_t> up_to(int64_t limit);

}  // namespace lw::rules
