#include "report/gather.h"

#include <algorithm>
#include <array>
#include <functional>
#include <numeric>
#include <set>

#include "records/withdrawal.h"
#include "report/history.h"
#include "report/predictions.h"
#include "report/roofs.h"
#include "search/stored.h"
#include "session/bench.h"
#include "session/binding.h"
#include "session/compiler.h"
#include "session/generated_inputs.h"
#include "session/show.h"
#include "session/tuning_tasks.h"

namespace lw::report {
namespace {

using loopwright::BenchResult;
using loopwright::Listing;

constexpr double kTimingSeconds = 1;

struct TimedModel {
  std::shared_ptr<const Executable> executable;
  BenchResult times;
};

TimedModel compile_and_time(const Model& model, const Options& options, const RecordStore& store,
                            const Target& target) {
  check_shape_options(options, std::array{&model});
  NamedArrays inputs = complete_inputs(model, options, {});
  ModelPlan plan = model.plan(bind_shapes(model, options, {}), inputs, PlanMode::Optimised);
  Choices choices = choose_schedules(plan, store, target);
  const std::shared_ptr<const Executable> executable =
      Compiler(target).compile(std::move(plan), std::move(choices));
  bring_indices_into_range(model, executable, {}, inputs);
  Runner runner(executable);
  const std::vector<Array> outputs = runner.bind(arrange_inputs(model, inputs));
  return {executable, time_runs(runner, kTimingSeconds)};
}

/// Counts neither the gaps of a strided view nor the repeats of a broadcast one.
double bytes_of(const Tensor& tensor) {
  return static_cast<double>(std::min(tensor.footprint(), element_count(tensor.shape)) *
                             size_of(tensor.type));
}

ScheduleKind kind_of(const Choice& choice, const ModelPlan& source) {
  if (choice.tuned) return ScheduleKind::Tuned;
  if (!source.sketch) return ScheduleKind::Default;
  return source.has_template() ? ScheduleKind::Template : ScheduleKind::Fixed;
}

/// In the plan's order, with all that needs no records.
std::vector<KernelFindings> describe_kernels(const TimedModel& timed, const Target& target) {
  const Executable& executable = *timed.executable;
  const auto computations = list_tasks(executable, target, Listing::Computation);
  const auto schedules = list_tasks(executable, target, Listing::Schedule);
  std::vector<KernelFindings> kernels;
  for (const WeightedTask& weighted : executable.plan().tasks) {
    const size_t task = kernels.size();
    const Computation& computation = weighted.task.variants.front();
    kernels.push_back({.name = weighted.name,
                       .calls = weighted.weight,
                       .latency_ms = timed.times.kernels[task].latency_ms,
                       .flops = computation.flops(),
                       .kind = kind_of(executable.choices[task], executable.source),
                       .computation = computations[task].text,
                       .schedule = schedules[task].text});
    for (const Tensor& argument : computation.arguments()) kernels.back().bytes += bytes_of(argument);
  }
  if (executable.source.as_written) return kernels;
  for (const Call& call : executable.plan().calls) {
    std::ranges::copy_if(call.nodes, std::back_inserter(kernels[call.task].nodes),
                         [](const std::string& node) { return !node.empty(); });
  }
  return kernels;
}

/// The best record may be passed over, so this looks for the schedule that runs.
double gain_of(const Choice& choice, std::span<const Record> records, std::span<const Trial> trials) {
  if (!choice.tuned || trials.empty()) return 1;
  const std::string schedule = to_text(choice.schedule);
  const double best = trials.back().best_gain;
  double gain = 0;
  for (const Record& record : records) {
    if (record.status == Record::Status::Accepted && record.gain <= best && record.schedule == schedule)
      gain = std::max(gain, record.gain);
  }
  return gain > 0 ? gain : best;
}

}  // namespace

Findings gather(const std::filesystem::path& model, const Options& options, const RecordStore& store) {
  require_cpu(options.target, "a report");
  const Target target = target_of(options);
  const TimedModel timed = compile_and_time(*open_model(model, options), options, store, target);
  const Executable& executable = *timed.executable;
  Findings findings{.model = model.filename().string(),
                    .target = target.key(),
                    .threads = target.threads,
                    .version = std::string(compiler_version()),
                    .latency_ms = timed.times.latency_ms,
                    .roofs = measure_roofs(target)};

  std::vector<KernelFindings> kernels = describe_kernels(timed, target);
  std::vector<size_t> slowest_first(kernels.size());
  std::iota(slowest_first.begin(), slowest_first.end(), 0);
  std::ranges::stable_sort(slowest_first, std::greater{},
                           [&](size_t task) { return kernels[task].latency_ms; });
  // The kernels' medians do not quite add up to the model's, at which the curve should end.
  double sum_ms = 0;
  for (const KernelFindings& kernel : kernels) sum_ms += kernel.latency_ms;
  const double scale = sum_ms > 0 ? findings.latency_ms / sum_ms : 1;

  std::set<std::string> keys;
  std::vector<TaskHistory> histories;
  std::vector<TaskTrials> samples;
  for (const size_t position : slowest_first) {
    const Task& task = executable.plan().tasks[position].task;
    const RecordKey key = record_key(task, target, executable.source.sketch);
    int64_t cursor = 0;
    std::vector<Record> records = store.since(key, cursor);
    if (!records.empty()) {
      const std::string baseline = baseline_of(task, target, executable.source.sketch);
      std::erase_if(records, [&](const Record& record) { return record.baseline != baseline; });
    }
    std::vector<Trial> trials = trials_of(records);
    records = after_withdrawals(std::move(records));

    KernelFindings& kernel = findings.kernels.emplace_back(std::move(kernels[position]));
    kernel.trials = std::ssize(records);
    kernel.gain = gain_of(executable.choices[position], records, trials);
    findings.failed_trials += std::ranges::count(records, Record::Status::Failed, &Record::status);
    keys.insert(key.task);
    histories.push_back({scale * kernel.latency_ms * kernel.gain, std::move(trials)});
    samples.push_back(sample_trials(task, records));
  }
  findings.curve = tuning_curve(histories);
  findings.predictions = predict_out_of_fold(
      samples, target, are_cold(weight_bytes(executable.plan()), target), *executable.pool);
  findings.tuned_elsewhere = std::ranges::any_of(store.tallies(), [&](const RecordStore::Tally& tally) {
    return keys.contains(tally.key.task) &&
           (tally.key.target != findings.target || tally.key.threads != findings.threads);
  });
  return findings;
}

}  // namespace lw::report
