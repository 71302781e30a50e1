#pragma once

#include <functional>
#include <span>

#include "compiler/lower/stmt.h"
#include "compiler/schedule/loop_tree.h"

namespace lw::lower {

using Loops = std::span<const Loop* const>;

/// Turns a block's rectangular loops and its guards into loops with exact bounds, one level at a time.
/// A guard becomes a `min` or `max` in the bounds of each loop in which it is affine, and an `if` only if
/// it is not affine in the innermost loop that it mentions.
class BoundedLoops {
 public:
  /// `ranges` covers `loops` and those around them, and must outlive this.
  BoundedLoops(Loops loops, const std::vector<Expr>& guards, const Ranges& ranges);

  /// The loops not yet entered, outermost first.
  [[nodiscard]] Loops loops() const { return loops_; }

  /// The first loop; `inside` builds its body, given what remains.
  [[nodiscard]] Body enter(const std::function<Body(const BoundedLoops&)>& inside) const;
  /// All of the loops around one body.
  [[nodiscard]] Body around(const Body& innermost) const;
  /// Some of the loops, with the guards that mention none of the others.
  [[nodiscard]] BoundedLoops only(Loops kept) const;

  /// The same loops, with further guards.
  [[nodiscard]] BoundedLoops with(std::vector<Expr> guards) const;

 private:
  /// Moves the guards that mention none of the remaining loops into one condition.
  std::optional<Expr> take_ready_guards();
  void bound(For& loop);

  Loops loops_;
  std::vector<Expr> guards_;
  const Ranges* ranges_;
  bool continues_parallel_ = false;
};

}  // namespace lw::lower
