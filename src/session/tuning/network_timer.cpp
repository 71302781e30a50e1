#include "session/tuning/network_timer.h"

#include <algorithm>

#include "session/engine/bench.h"
#include "session/engine/generated_inputs.h"
#include "session/model/binding.h"
#include "support/base/helper_thread.h"
#include "support/base/interrupt.h"
#include "support/base/stopwatch.h"

namespace lw::tuning {
namespace {

/// Gives each task's lower quartile: cold caches and other processes only ever add time.
std::vector<double> take_turn(const std::shared_ptr<const engine::Executable>& executable,
                              std::span<const Array* const> inputs) {
  // New for each turn, so that neither side keeps a lucky place in memory.
  engine::Runner runner(executable);
  const std::vector<Array> outputs = runner.bind(inputs);
  const graph::Plan& plan = executable->plan();
  std::vector<std::vector<double>> by_task(plan.tasks.size());
  const Stopwatch watch;
  for (size_t runs = 0;
       runs == 0 || watch.seconds() < (runs < kRunsInATurn ? kLongestTurnSeconds : kShortestTurnSeconds);
       ++runs) {
    engine::time_calls(runner, by_task);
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
  LocalTimer(const model::Model& model, const Options& options, engine::Compiler& compiler,
             model::ModelPlan plan, engine::Choices first)
      : model_(&model), compiler_(&compiler), inputs_(engine::complete_inputs(model, options, {})) {
    const Stopwatch watch;
    after_ = before_ = compiler.compile(std::move(plan), std::move(first));
    compile_seconds_ = watch.seconds();
    interruptibly([&] { engine::bring_indices_into_range(model, before_, {}, inputs_); });
  }

  FirstTimes time_first() override {
    poll_interrupts();
    engine::Runner runner(before_);
    const std::vector<Array> outputs = runner.bind(model::arrange_inputs(*model_, inputs_));
    const loopwright::BenchResult result =
        interruptibly([&] { return engine::time_runs(runner, 2 * kShortestTurnSeconds); });
    FirstTimes times{compile_seconds_, result.latency_ms};
    for (const loopwright::KernelTime& kernel : result.kernels) times.task_ms.push_back(kernel.latency_ms);
    return times;
  }

  std::vector<TaskComparison> compare(engine::Choices choices, double seconds) override {
    after_ = compiler_->compile(before_->source, std::move(choices), {before_.get(), after_.get()});
    using enum TaskComparison::Change;
    std::vector<TaskComparison> tasks;
    for (const Latencies& latencies : time_both(seconds)) {
      const size_t task = tasks.size();
      tasks.push_back({None, latencies});
      if (engine::run_alike(before_->choices[task], after_->choices[task])) continue;
      tasks.back().change = engine::is_over_cap(*before_, task, compiler_->target()) ? Required : Optional;
    }
    return tasks;
  }

  [[nodiscard]] const engine::Executable* latest() const override { return after_.get(); }

 private:
  [[nodiscard]] std::vector<Latencies> time_both(double seconds) const {
    const std::vector<const Array*> inputs = model::arrange_inputs(*model_, inputs_);
    const auto turn_of = [&](const std::shared_ptr<const engine::Executable>& executable) -> Turn {
      return [&, executable] {
        poll_interrupts();
        return interruptibly([&] { return take_turn(executable, inputs); });
      };
    };
    if (!std::ranges::equal(before_->choices, after_->choices, engine::run_alike)) {
      const Stopwatch watch;
      return time_in_pairs(turn_of(before_), turn_of(after_), [&] { return watch.seconds() < seconds; });
    }
    // The same code timed twice would only show noise as a gain or a loss.
    std::vector<Latencies> latencies;
    for (const double milliseconds : turn_of(before_)()) latencies.push_back({milliseconds, milliseconds});
    return latencies;
  }

  const model::Model* model_;
  engine::Compiler* compiler_;
  NamedArrays inputs_;
  std::shared_ptr<const engine::Executable> before_;
  std::shared_ptr<const engine::Executable> after_;
  double compile_seconds_ = 0;
};

}  // namespace

std::unique_ptr<NetworkTimer> make_local_timer(const model::Model& model, const Options& options,
                                               engine::Compiler& compiler, model::ModelPlan plan,
                                               engine::Choices first) {
  return std::make_unique<LocalTimer>(model, options, compiler, std::move(plan), std::move(first));
}

}  // namespace lw::tuning
