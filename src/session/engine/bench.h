#pragma once

#include <vector>

#include "session/engine/runner.h"

namespace lw::engine {

/// Runs a bound runner once, and adds each task's seconds to its samples. Returns the seconds of the whole.
double time_calls(const Runner& runner, std::vector<std::vector<double>>& by_task);

/// Warms a bound runner up, then runs it for about `seconds` and at least once, and takes medians.
/// The kernels come in the order of the plan's tasks.
loopwright::BenchResult time_runs(const Runner& runner, double seconds);

/// Of the calls in about `seconds`, after one that is not timed.
double median_milliseconds(const std::function<void()>& call, double seconds);

}  // namespace lw::engine
