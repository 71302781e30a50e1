#pragma once

#include <deque>

#include "tools/dataset/splits.h"

namespace lw::dataset {

/// Draws the programs of one task, and sees to it that they are timed. The task's default schedule runs in
/// turns with each, which takes the machine's drift out of the result.
class TaskSampler {
 public:
  /// A task for training gets each sketch's suggested point beside its uniform samples, since few samples are
  /// as fast as those. The best programs of a held-out one are timed twice more.
  TaskSampler(const ListedTask& task, const Target& target, int64_t programs, Split split,
              std::uint64_t seed);

  /// Whether every measurement of the last batch has been taken.
  [[nodiscard]] bool is_idle() const { return in_hand_.empty(); }
  /// Whether its next batch would time programs again.
  [[nodiscard]] bool is_between_passes() const {
    return is_idle() && queued_.empty() && !due_again().empty();
  }
  /// Only when it is idle. Nothing once it is done.
  std::optional<measure::Batch> next_batch();
  void take(const measure::Measurement& measurement);
  /// Nothing if no program has run.
  [[nodiscard]] std::optional<Survey> finish();

 private:
  [[nodiscard]] std::vector<size_t> due_again() const;

  measure::Problem problem_;
  Survey survey_;
  /// Positions of programs.
  std::deque<size_t> queued_;
  std::deque<size_t> in_hand_;
  /// How often each program has been measured, whatever came of it.
  std::vector<int> attempts_;
  bool is_held_out_;
  std::vector<double> reference_seconds_;
};

}  // namespace lw::dataset
