#pragma once

#include <cstdint>
#include <memory>
#include <string>
#include <vector>

#include "loopwright/autotune/history.h"

namespace loopwright::autotune {

/// Chooses what to measure next. Derive from it to add your own.
class LOOPWRIGHT_API Technique {
 public:
  Technique() = default;
  Technique(const Technique&) = delete;
  Technique& operator=(const Technique&) = delete;
  virtual ~Technique() = default;

  /// `history` has the space, and the evaluations resumed from. It grows, and lives while proposals are
  /// asked.
  virtual void start(const History& history, std::uint64_t seed) = 0;
  /// A valid point. One that has been measured is answered from the history, and costs nothing.
  virtual Point propose() = 0;
  /// Follows each proposal.
  virtual void report(const Point& point, const Outcome& outcome) = 0;
};

/// One of `technique_names()`; throws Error for any other name.
LOOPWRIGHT_API std::unique_ptr<Technique> make_technique(const std::string& name);
/// "model-guided", "exhaustive", "random", "simulated-annealing", "differential-evolution", "pattern-search",
/// "torczon", "nelder-mead", "round-robin" and "auc-bandit".
LOOPWRIGHT_API std::vector<std::string> technique_names();

/// Each technique takes one step in turn.
LOOPWRIGHT_API std::unique_ptr<Technique> round_robin(std::vector<std::shared_ptr<Technique>> techniques);
/// Favours the techniques that have found new bests in the last `window` steps.
LOOPWRIGHT_API std::unique_ptr<Technique> auc_bandit(std::vector<std::shared_ptr<Technique>> techniques,
                                                     double exploration = 0.05, int window = 500);

}  // namespace loopwright::autotune
