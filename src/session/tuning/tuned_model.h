#pragma once

#include <functional>
#include <memory>
#include <string>
#include <vector>

#include "session/tuning/network_timer.h"

namespace lw::tuning {

/// A model as it was when tuning began, kept to tell what tuning has gained and to go back to it.
class TunedModel {
 public:
  using MakeTimer =
      std::function<std::unique_ptr<NetworkTimer>(const model::ModelPlan& plan, engine::Choices first)>;

  /// Compiles and times it. `target` must outlive this.
  TunedModel(model::ModelPlan source, const Target& target, const records::RecordStore& store,
             const MakeTimer& make_timer);

  [[nodiscard]] const model::ModelPlan& source() const { return source_; }

  /// Compiles with the schedules that `store` has now, times both in alternation for about `seconds`, and
  /// adds its tasks to `comparison`.
  void compare(const records::RecordStore& store, double seconds, Comparison& comparison);
  /// For two comparisons of `seconds` each.
  [[nodiscard]] double expected_seconds_to_check(double seconds) const;
  /// Withdraws the winners that the task of this key has had since tuning began, if it is one of this
  /// model's.
  void withdraw(const std::string& key, records::RecordStore& store) const;
  /// As of the last comparison. Null for a GPU, whose code is in a worker.
  [[nodiscard]] const engine::Executable* latest() const { return timer_->latest(); }
  /// Runs nothing: scales each kernel's first time by the gain in its records.
  [[nodiscard]] Latencies estimate(const records::RecordStore& store) const;

 private:
  [[nodiscard]] records::RecordKey key_of(size_t task) const;
  [[nodiscard]] std::vector<double> gains(const records::RecordStore& store) const;

  model::ModelPlan source_;
  const Target* target_;
  /// Where the store ended when tuning began.
  int64_t first_cursor_;
  std::vector<double> first_gains_;
  std::unique_ptr<NetworkTimer> timer_;
  FirstTimes first_times_;
};

}  // namespace lw::tuning
