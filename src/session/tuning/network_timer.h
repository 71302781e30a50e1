#pragma once

#include <memory>
#include <vector>

#include "session/engine/compiler.h"
#include "session/tuning/network_check.h"

namespace lw::tuning {

/// A turn is three runs, or as many as keep it between these two.
inline constexpr size_t kRunsInATurn = 3;
inline constexpr double kShortestTurnSeconds = 0.01;
inline constexpr double kLongestTurnSeconds = 0.2;

/// A model with the schedules that it had when tuning began.
struct FirstTimes {
  /// What a comparison may have to spend on compiling.
  double compile_seconds = 0;
  double latency_ms = 0;
  std::vector<double> task_ms;
};

/// Compiles and times one whole model, with its first schedules and with later ones. It polls for interrupts.
class NetworkTimer {
 public:
  NetworkTimer() = default;
  NetworkTimer(const NetworkTimer&) = delete;
  NetworkTimer& operator=(const NetworkTimer&) = delete;
  virtual ~NetworkTimer() = default;

  virtual FirstTimes time_first() = 0;
  /// Times the first schedules and these in alternation, for about `seconds`. Gives a result for each task.
  virtual std::vector<TaskComparison> compare(engine::Choices choices, double seconds) = 0;
  /// As of the last comparison. Null if the code is in another process.
  [[nodiscard]] virtual const engine::Executable* latest() const = 0;
};

/// In this process. `model` and `compiler` must outlive the timer.
std::unique_ptr<NetworkTimer> make_local_timer(const model::Model& model, const Options& options,
                                               engine::Compiler& compiler, model::ModelPlan plan,
                                               engine::Choices first);

}  // namespace lw::tuning
