#pragma once

#include <functional>
#include <memory>
#include <vector>

#include "session/compiler.h"

namespace lw {

struct Latencies {
  double before_ms = 0;
  double after_ms = 0;
};

/// A model as it was when tuning began, kept to tell what tuning has gained.
class TunedModel {
 public:
  /// Compiles and times it. `pulse` is called now and then, and may throw to give up.
  TunedModel(const Model& model, const Options& options, Compiler& compiler, const RecordStore& store,
             const std::function<void()>& pulse);

  [[nodiscard]] const ModelPlan& source() const { return before_->source; }
  [[nodiscard]] const Plan& plan() const { return before_->plan(); }
  /// What the calls of one run read as constants.
  [[nodiscard]] int64_t constant_bytes() const;

  /// Compiles with the schedules that `store` has now, and times both in alternation for about `seconds`.
  [[nodiscard]] Latencies compare(const RecordStore& store, double seconds,
                                  const std::function<void()>& pulse) const;
  [[nodiscard]] double expected_seconds_to_compare(double seconds) const;
  /// Runs nothing: scales each kernel's first time by the gain in its records.
  [[nodiscard]] Latencies estimate(const RecordStore& store) const;

 private:
  [[nodiscard]] std::vector<double> gains(const RecordStore& store) const;

  const Model* model_;
  Compiler* compiler_;
  NamedArrays inputs_;
  std::shared_ptr<const Executable> before_;
  double compile_seconds_ = 0;
  loopwright::BenchResult first_times_;
  std::vector<double> first_gains_;
};

}  // namespace lw
