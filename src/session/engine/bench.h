#pragma once

#include <chrono>
#include <vector>

#include "session/runner.h"

namespace lw {

class Stopwatch {
 public:
  [[nodiscard]] double seconds() const {
    return std::chrono::duration<double>(Clock::now() - start_).count();
  }

 private:
  using Clock = std::chrono::steady_clock;
  Clock::time_point start_ = Clock::now();
};

/// Runs a bound runner once, and adds each task's seconds to its samples. Returns the seconds of the whole.
double time_calls(const Runner& runner, std::vector<std::vector<double>>& by_task);

/// Warms a bound runner up, then runs it for about `seconds` and at least once, and takes medians.
/// The kernels come in the order of the plan's tasks.
loopwright::BenchResult time_runs(const Runner& runner, double seconds);

}  // namespace lw
