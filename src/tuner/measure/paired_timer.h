#pragma once

#include <cstddef>
#include <functional>
#include <vector>

namespace lw::measure {

/// Compares two programs by running them in turns. Times on a shared machine drift, so only the two runs of
/// one round are ever divided by each other.
class PairedTimer {
 public:
  /// Runs a program, and returns the time of each of its parts. Both programs have the same parts.
  using Run = std::function<std::vector<double>()>;

  PairedTimer(Run incumbent, Run candidate);

  /// The two take turns to go first, which cancels a steady drift.
  void add_round();
  [[nodiscard]] int rounds() const { return rounds_; }
  [[nodiscard]] std::size_t parts() const { return parts_.size(); }

  /// The median over the rounds.
  [[nodiscard]] double incumbent_time(std::size_t part = 0) const;
  /// The incumbent's time, over the median speed-up.
  [[nodiscard]] double candidate_time(std::size_t part = 0) const;
  /// For each round, the incumbent's time over the candidate's.
  [[nodiscard]] const std::vector<double>& speedups(std::size_t part = 0) const {
    return parts_[part].speedups;
  }

 private:
  struct Samples {
    std::vector<double> incumbent_times;
    std::vector<double> speedups;
  };

  Run incumbent_;
  Run candidate_;
  int rounds_ = 0;
  std::vector<Samples> parts_;
};

}  // namespace lw::measure
