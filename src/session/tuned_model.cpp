#include "session/tuned_model.h"

#include <algorithm>

#include "base/median.h"
#include "search/stored.h"
#include "session/bench.h"
#include "session/binding.h"
#include "session/generated_inputs.h"

namespace lw {
namespace {

constexpr size_t kLeastRounds = 3;
/// One side's turn in a round. It takes at least two runs, of which the first warms the caches.
constexpr double kBlockSeconds = 0.02;

bool run_alike(const Choice& a, const Choice& b) {
  return a.variant == b.variant && to_text(a.schedule) == to_text(b.schedule);
}

}  // namespace

TunedModel::TunedModel(const Model& model, const Options& options, Compiler& compiler,
                       const RecordStore& store, const std::function<void()>& pulse)
    : model_(&model), compiler_(&compiler), inputs_(complete_inputs(model, options, {})) {
  ModelPlan plan = model.plan(bind_shapes(model, options, inputs_), inputs_, PlanMode::Optimised);
  Choices choices = choose_schedules(plan, store, compiler.target());
  const Stopwatch watch;
  before_ = compiler.compile(std::move(plan), std::move(choices), pulse);
  compile_seconds_ = watch.seconds();
  first_gains_ = gains(store);

  bring_indices_into_range(model, before_, {}, inputs_);
  Runner runner(before_);
  const std::vector<Array> outputs = runner.bind(arrange_inputs(model, inputs_));
  first_times_ = time_runs(runner, kBlockSeconds);
}

int64_t TunedModel::constant_bytes() const {
  int64_t bytes = 0;
  for (const WeightedTask& task : plan().tasks) {
    for (const Tensor& argument : task.task.variants.front().arguments()) {
      if (argument.role == Role::Constant)
        bytes += argument.footprint() * size_of(argument.type) * task.weight;
    }
  }
  return bytes;
}

Latencies TunedModel::compare(const RecordStore& store, double seconds,
                              const std::function<void()>& pulse) const {
  const std::vector<const Array*> inputs = arrange_inputs(*model_, inputs_);
  Runner before(before_);
  Runner after(compiler_->compile(source(), choose_schedules(source(), store, compiler_->target()), pulse));
  const std::vector<Array> outputs_before = before.bind(inputs);
  const std::vector<Array> outputs_after = after.bind(inputs);
  // The same code timed twice would only show noise as a gain or a loss.
  const bool changed = !std::ranges::equal(before_->choices, after.executable().choices, run_alike);

  std::vector<double> latencies;
  std::vector<double> ratios;
  const Stopwatch watch;
  while (latencies.size() < kLeastRounds || watch.seconds() < seconds) {
    pulse();
    latencies.push_back(time_runs(before, kBlockSeconds).latency_ms);
    pulse();
    ratios.push_back(changed ? time_runs(after, kBlockSeconds).latency_ms / latencies.back() : 1);
  }
  return {median(latencies), median(latencies) * median(ratios)};
}

double TunedModel::expected_seconds_to_compare(double seconds) const {
  const double block = std::max(kBlockSeconds, 2e-3 * first_times_.latency_ms);
  return compile_seconds_ + std::max(seconds, 2 * kLeastRounds * block);
}

Latencies TunedModel::estimate(const RecordStore& store) const {
  const std::vector<double> now = gains(store);
  double before = 0;
  double after = 0;
  for (size_t task = 0; task < now.size(); ++task) {
    before += first_times_.kernels[task].latency_ms;
    after += first_times_.kernels[task].latency_ms * first_gains_[task] / now[task];
  }
  return {first_times_.latency_ms, first_times_.latency_ms * (before > 0 ? after / before : 1)};
}

std::vector<double> TunedModel::gains(const RecordStore& store) const {
  std::vector<double> gains;
  for (const WeightedTask& task : plan().tasks) {
    const std::optional<Record> best =
        store.best(record_key(task.task, compiler_->target(), source().sketch));
    gains.push_back(best ? best->gain : 1);
  }
  return gains;
}

}  // namespace lw
