#pragma once

#include <functional>
#include <memory>
#include <string>
#include <vector>

#include "session/network_timer.h"

namespace lw {

/// A model as it was when tuning began, kept to tell what tuning has gained and to go back to it.
class TunedModel {
 public:
  using MakeTimer = std::function<std::unique_ptr<NetworkTimer>(const ModelPlan& plan, Choices first)>;

  /// Compiles and times it. `target` must outlive this.
  TunedModel(ModelPlan source, const Target& target, const RecordStore& store, const MakeTimer& make_timer);

  [[nodiscard]] const ModelPlan& source() const { return source_; }

  /// Compiles with the schedules that `store` has now, times both in alternation for about `seconds`, and
  /// adds its tasks to `comparison`.
  void compare(const RecordStore& store, double seconds, Comparison& comparison);
  /// For two comparisons of `seconds` each.
  [[nodiscard]] double expected_seconds_to_check(double seconds) const;
  /// Withdraws the winners that the task of this key has had since tuning began, if it is one of this
  /// model's.
  void withdraw(const std::string& key, RecordStore& store) const;
  /// As of the last comparison. Null for a GPU, whose code is in a worker.
  [[nodiscard]] const Executable* latest() const { return timer_->latest(); }
  /// Runs nothing: scales each kernel's first time by the gain in its records.
  [[nodiscard]] Latencies estimate(const RecordStore& store) const;

 private:
  [[nodiscard]] RecordKey key_of(size_t task) const;
  [[nodiscard]] std::vector<double> gains(const RecordStore& store) const;

  ModelPlan source_;
  const Target* target_;
  /// Where the store ended when tuning began.
  int64_t first_cursor_;
  std::vector<double> first_gains_;
  std::unique_ptr<NetworkTimer> timer_;
  FirstTimes first_times_;
};

}  // namespace lw
