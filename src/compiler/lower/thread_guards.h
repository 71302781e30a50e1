#pragma once

#include "compiler/lower/bounded_loops.h"

namespace lw::lower {

/// The guards of a block that are still to be tested, on the way into its loops on a GPU. They become
/// conditions and never bounds, so that all threads reach the same barriers, and unrolled loops keep constant
/// extents.
class ThreadGuards {
 public:
  /// `ranges` must outlive this.
  ThreadGuards(const std::vector<Expr>& guards, const Ranges& ranges);

  /// Removes the guards that do not vary in `ahead`, and returns their conjunction.
  std::optional<Expr> take_ready(Loops ahead);
  /// A condition, on the loops around, under which every guard holds throughout `ahead`.
  [[nodiscard]] Expr all_hold(Loops ahead) const;
  [[nodiscard]] bool empty() const { return guards_.empty(); }

  /// Those that mention one of the loops, or those that mention none.
  [[nodiscard]] ThreadGuards mentioning(Loops loops, bool wanted) const;

 private:
  std::vector<Expr> guards_;
  const Ranges* ranges_;
};

}  // namespace lw::lower
