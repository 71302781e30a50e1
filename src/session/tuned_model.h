#pragma once

#include <functional>
#include <memory>
#include <vector>

#include "session/compiler.h"
#include "session/network_check.h"

namespace lw {

/// A model as it was when tuning began, kept to tell what tuning has gained and to go back to it.
class TunedModel {
 public:
  /// Compiles and times it. `pulse` is called now and then, and may throw to give up.
  TunedModel(const Model& model, const Options& options, Compiler& compiler, const RecordStore& store,
             const std::function<void()>& pulse);

  [[nodiscard]] const ModelPlan& source() const { return before_->source; }
  [[nodiscard]] const Plan& plan() const { return before_->plan(); }

  /// Compiles with the schedules that `store` has now, times both in alternation for about `seconds`, and
  /// adds its tasks to `comparison`.
  void compare(const RecordStore& store, double seconds, const std::function<void()>& pulse,
               Comparison& comparison);
  /// For two comparisons of `seconds` each.
  [[nodiscard]] double expected_seconds_to_check(double seconds) const;
  /// Withdraws the winners that the task of this key has had since tuning began, if it is one of this
  /// model's.
  void withdraw(const std::string& key, RecordStore& store) const;
  /// As of the last comparison.
  [[nodiscard]] const Executable& latest() const { return *after_; }
  /// Runs nothing: scales each kernel's first time by the gain in its records.
  [[nodiscard]] Latencies estimate(const RecordStore& store) const;

 private:
  [[nodiscard]] RecordKey key_of(size_t task) const;
  [[nodiscard]] std::vector<double> gains(const RecordStore& store) const;

  const Model* model_;
  Compiler* compiler_;
  NamedArrays inputs_;
  std::shared_ptr<const Executable> before_;
  std::shared_ptr<const Executable> after_;
  /// Where the store ended when tuning began.
  int64_t first_cursor_;
  double compile_seconds_ = 0;
  loopwright::BenchResult first_times_;
  std::vector<double> first_gains_;
};

}  // namespace lw
