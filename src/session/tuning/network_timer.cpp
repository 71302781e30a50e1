#include "session/network_timer.h"

#include <algorithm>

#include "base/helper_thread.h"
#include "base/interrupt.h"
#include "session/bench.h"
#include "session/binding.h"
#include "session/generated_inputs.h"

namespace lw {
namespace {

/// Gives each task's lower quartile: cold caches and other processes only ever add time.
std::vector<double> take_turn(const std::shared_ptr<const Executable>& executable,
                              std::span<const Array* const> inputs) {
  // New for each turn, so that neither side keeps a lucky place in memory.
  Runner runner(executable);
  const std::vector<Array> outputs = runner.bind(inputs);
  const Plan& plan = executable->plan();
  std::vector<std::vector<double>> by_task(plan.tasks.size());
  const Stopwatch watch;
  for (size_t runs = 0;
       runs == 0 || watch.seconds() < (runs < kRunsInATurn ? kLongestTurnSeconds : kShortestTurnSeconds);
       ++runs) {
    time_calls(runner, by_task);
  }
  std::vector<double> milliseconds;
  for (std::vector<double>& samples : by_task) {
    std::ranges::sort(samples);
    milliseconds.push_back(1e3 * samples[samples.size() / 4]);
  }
  return milliseconds;
}

class LocalTimer final : public NetworkTimer {
 public:
  LocalTimer(const Model& model, const Options& options, Compiler& compiler, ModelPlan plan, Choices first)
      : model_(&model), compiler_(&compiler), inputs_(complete_inputs(model, options, {})) {
    const Stopwatch watch;
    after_ = before_ = compiler.compile(std::move(plan), std::move(first));
    compile_seconds_ = watch.seconds();
    interruptibly([&] { bring_indices_into_range(model, before_, {}, inputs_); });
  }

  FirstTimes time_first() override {
    poll_interrupts();
    Runner runner(before_);
    const std::vector<Array> outputs = runner.bind(arrange_inputs(*model_, inputs_));
    const loopwright::BenchResult result =
        interruptibly([&] { return time_runs(runner, 2 * kShortestTurnSeconds); });
    FirstTimes times{compile_seconds_, result.latency_ms};
    for (const loopwright::KernelTime& kernel : result.kernels) times.task_ms.push_back(kernel.latency_ms);
    return times;
  }

  std::vector<TaskComparison> compare(Choices choices, double seconds) override {
    after_ = compiler_->compile(before_->source, std::move(choices), {before_.get(), after_.get()});
    using enum TaskComparison::Change;
    std::vector<TaskComparison> tasks;
    for (const Latencies& latencies : time_both(seconds)) {
      const size_t task = tasks.size();
      tasks.push_back({None, latencies});
      if (run_alike(before_->choices[task], after_->choices[task])) continue;
      tasks.back().change = is_over_cap(*before_, task, compiler_->target()) ? Required : Optional;
    }
    return tasks;
  }

  [[nodiscard]] const Executable* latest() const override { return after_.get(); }

 private:
  [[nodiscard]] std::vector<Latencies> time_both(double seconds) const {
    const std::vector<const Array*> inputs = arrange_inputs(*model_, inputs_);
    const auto turn_of = [&](const std::shared_ptr<const Executable>& executable) -> Turn {
      return [&, executable] {
        poll_interrupts();
        return interruptibly([&] { return take_turn(executable, inputs); });
      };
    };
    if (!std::ranges::equal(before_->choices, after_->choices, run_alike)) {
      const Stopwatch watch;
      return time_in_pairs(turn_of(before_), turn_of(after_), [&] { return watch.seconds() < seconds; });
    }
    // The same code timed twice would only show noise as a gain or a loss.
    std::vector<Latencies> latencies;
    for (const double milliseconds : turn_of(before_)()) latencies.push_back({milliseconds, milliseconds});
    return latencies;
  }

  const Model* model_;
  Compiler* compiler_;
  NamedArrays inputs_;
  std::shared_ptr<const Executable> before_;
  std::shared_ptr<const Executable> after_;
  double compile_seconds_ = 0;
};

}  // namespace

std::unique_ptr<NetworkTimer> make_local_timer(const Model& model, const Options& options, Compiler& compiler,
                                               ModelPlan plan, Choices first) {
  return std::make_unique<LocalTimer>(model, options, compiler, std::move(plan), std::move(first));
}

}  // namespace lw
