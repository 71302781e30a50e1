#pragma once

#include <deque>
#include <filesystem>

#include "support/base/worker_process.h"
#include "tuner/measure/measurer.h"
#include "tuner/measure/protocol.h"

namespace lw::measure {

/// Measures in a child process, which starts on first use and again after a crash or a hang.
class LocalMeasurer final : public Measurer {
 public:
  /// `worker_program` calls `serve_measurements`.
  explicit LocalMeasurer(const std::filesystem::path& worker_program, TimeLimits limits = {});

  void submit(Batch batch) override;
  std::optional<Measurement> next(std::chrono::milliseconds wait) override;
  void cancel() override;

 private:
  using Clock = std::chrono::steady_clock;

  void start_trial();
  void enter(Phase phase);
  Measurement finish_trial(Measurement measurement);
  /// Stops the worker, and blames whatever it was working on.
  Measurement abort_trial(Measurement::Verdict verdict);

  WorkerProcess worker_;
  TimeLimits limits_;
  /// The worker has the first of these.
  std::deque<Batch> batches_;
  std::size_t position_ = 0;
  bool in_trial_ = false;
  /// Someone may have killed the worker, so one death alone does not cost a whole task.
  bool has_retried_ = false;
  /// Set from a failure among several compilations until the guilty one has failed alone.
  bool compiles_singly_ = false;
  Phase phase_;
  Clock::time_point deadline_;
};

}  // namespace lw::measure
