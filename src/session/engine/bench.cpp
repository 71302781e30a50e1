#include "session/engine/bench.h"

#include <algorithm>
#include <iterator>
#include <numeric>

#include "support/base/median.h"
#include "support/base/stopwatch.h"

namespace lw::engine {
namespace {

/// Bounds the memory for samples; more would not move a median.
constexpr size_t kMaxRuns = 20000;
constexpr double kWarmUpShare = 0.1;

}  // namespace

double time_calls(const Runner& runner, std::vector<std::vector<double>>& by_task) {
  const graph::Plan& plan = runner.executable().plan();
  for (std::vector<double>& samples : by_task) samples.push_back(0);
  std::vector<double> seconds(plan.calls.size());
  runner.time_calls(seconds);
  for (size_t call = 0; call < seconds.size(); ++call) by_task[plan.calls[call].task].back() += seconds[call];
  return std::reduce(seconds.begin(), seconds.end());
}

loopwright::BenchResult time_runs(const Runner& runner, double seconds) {
  const Executable& executable = runner.executable();
  const graph::Plan& plan = executable.plan();
  const Stopwatch watch;
  runner.run();
  while (watch.seconds() < seconds * kWarmUpShare) runner.run();

  std::vector<double> whole;
  std::vector<std::vector<double>> by_task(plan.tasks.size());
  while (whole.empty() || (whole.size() < kMaxRuns && watch.seconds() < seconds)) {
    whole.push_back(time_calls(runner, by_task));
  }

  loopwright::BenchResult result{.latency_ms = 1e3 * median(whole)};
  for (size_t task = 0; task < plan.tasks.size(); ++task) {
    const graph::WeightedTask& weighted = plan.tasks[task];
    const double spent = median(by_task[task]);
    // Counted as the task is defined, so that a variant with fewer operations shows as faster.
    const double flops = weighted.task.variants.front().flops() * weighted.weight;
    result.kernels.push_back({.name = weighted.name,
                              .calls = weighted.weight,
                              .latency_ms = 1e3 * spent,
                              .gflops = spent > 0 ? 1e-9 * flops / spent : 0,
                              .tuned = executable.choices[task].tuned,
                              .written = executable.source.sketch.has_value()});
  }
  for (const graph::Call& call : plan.calls) {
    std::ranges::copy(call.nodes, std::back_inserter(result.kernels[call.task].nodes));
  }
  return result;
}

double median_milliseconds(const std::function<void()>& call, double seconds) {
  call();
  std::vector<double> samples;
  for (const Stopwatch all; samples.empty() || (samples.size() < kMaxRuns && all.seconds() < seconds);) {
    const Stopwatch one;
    call();
    samples.push_back(one.seconds());
  }
  return 1e3 * median(samples);
}

}  // namespace lw::engine
