#pragma once

#include "compiler/lower/accumulators.h"

namespace lw::lower {

/// How a long sum of floats keeps its digits, whatever its schedule. Each addition to one accumulator may
/// lose 6e-8 of the total, so the additions are either spread over two levels or made in a wider type:
///
///   for r in 0 .. 4:                         total = f64(0)
///     run = 0                                for k in 0 .. 4096:
///     for k in 1024 r .. 1024 (r + 1):         total += f64(x[k])
///       run += a[k] * b[k]
///     total += run
///
/// A very long sum of products does both.
class Summation {
 public:
  enum class Machine : std::uint8_t { Cpu, Gpu };

  /// `block` is a reduction, and `loops` has all of its reduction loops.
  Summation(const Block& block, Loops loops, Machine machine);

  /// Whether the totals have more digits than the stage's results, and so need accumulators of their own.
  [[nodiscard]] bool is_wide() const { return is_wide_; }
  /// The stage's own combiner, which runs use too.
  [[nodiscard]] const Combiner& written() const { return written_; }
  /// What folds terms, or runs, into the totals.
  [[nodiscard]] const Combiner& totals() const { return totals_; }
  /// Whichever of the two has accumulators like these.
  [[nodiscard]] const Combiner& combiner_for(const Places& sums) const;
  /// The loop that is cut into runs; null if there are none.
  [[nodiscard]] const Loop* cut() const { return cut_; }

  /// The step that folds `terms` into `sums`, which are the totals or the accumulators of a run.
  [[nodiscard]] Stmt add(const Places& sums, std::vector<Expr> terms) const;
  /// Cuts the loop `cut()` in `body`, which adds to `run`, and adds each run to `totals`.
  [[nodiscard]] Body in_runs(Body body, const Accumulators& run, const Places& totals,
                             bool in_registers) const;
  /// The block's `results`, given its finished totals.
  [[nodiscard]] std::vector<Expr> finish(std::vector<Expr> results, const Places& totals) const;

 private:
  /// Returns the roundings that a term then goes through.
  int64_t choose_cut(const Path& chain, int64_t longest_run);

  const Combiner& written_;
  Combiner totals_;
  bool is_wide_ = false;
  const Loop* cut_ = nullptr;
  /// The iterations of `cut_` in one run.
  int64_t iterations_ = 0;
};

}  // namespace lw::lower
