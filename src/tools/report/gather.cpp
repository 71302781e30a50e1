#include "tools/report/gather.h"

#include <algorithm>
#include <array>
#include <functional>
#include <numeric>
#include <set>

#include "session/engine/bench.h"
#include "session/engine/compiler.h"
#include "session/engine/fixed_plan.h"
#include "session/engine/generated_inputs.h"
#include "session/engine/show.h"
#include "session/model/binding.h"
#include "session/tuning/tuning_tasks.h"
#include "tools/report/history.h"
#include "tools/report/predictions.h"
#include "tuner/records/withdrawal.h"
#include "tuner/search/stored.h"

namespace lw::report {
namespace {

using loopwright::BenchResult;
using loopwright::Listing;

constexpr double kTimingSeconds = 1;

struct TimedModel {
  std::shared_ptr<const engine::Executable> executable;
  BenchResult times;
};

TimedModel compile_and_time(const model::Model& model, const Options& options,
                            const records::RecordStore& store, const Target& target) {
  model::check_shape_options(options, std::array{&model});
  NamedArrays inputs = engine::complete_inputs(model, options, {});
  model::ModelPlan plan = engine::fixed_plan(model, options, inputs);
  engine::Choices choices = engine::choose_schedules(plan, store, target);
  const std::shared_ptr<const engine::Executable> executable =
      engine::Compiler(target).compile(std::move(plan), std::move(choices));
  engine::bring_indices_into_range(model, executable, {}, inputs);
  engine::Runner runner(executable);
  const std::vector<Array> outputs = runner.bind(model::arrange_inputs(model, inputs));
  return {executable, engine::time_runs(runner, kTimingSeconds)};
}

/// Counts neither the gaps of a strided view nor the repeats of a broadcast one.
double bytes_of(const Tensor& tensor) {
  return static_cast<double>(std::min(tensor.footprint(), element_count(tensor.shape)) *
                             size_of(tensor.type));
}

ScheduleKind kind_of(const engine::Choice& choice, const model::ModelPlan& source) {
  if (choice.tuned) return ScheduleKind::Tuned;
  if (!source.sketch) return ScheduleKind::Default;
  return source.has_template() ? ScheduleKind::Template : ScheduleKind::Fixed;
}

/// In the plan's order, with all that needs no records.
std::vector<KernelFindings> describe_kernels(const TimedModel& timed, const Target& target) {
  const engine::Executable& executable = *timed.executable;
  const auto computations = engine::list_tasks(executable, target, Listing::Computation);
  const auto schedules = engine::list_tasks(executable, target, Listing::Schedule);
  std::vector<KernelFindings> kernels;
  for (const graph::WeightedTask& weighted : executable.plan().tasks) {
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
  for (const graph::Call& call : executable.plan().calls) {
    std::ranges::copy_if(call.nodes, std::back_inserter(kernels[call.task].nodes),
                         [](const std::string& node) { return !node.empty(); });
  }
  return kernels;
}

/// The best record may be passed over, so this looks for the schedule that runs.
double gain_of(const engine::Choice& choice, std::span<const records::Record> records,
               std::span<const Trial> trials) {
  if (!choice.tuned || trials.empty()) return 1;
  const std::string schedule = to_text(choice.schedule);
  const double best = trials.back().best_gain;
  double gain = 0;
  for (const records::Record& record : records) {
    if (record.status == records::Record::Status::Accepted && record.gain <= best &&
        record.schedule == schedule)
      gain = std::max(gain, record.gain);
  }
  return gain > 0 ? gain : best;
}

}  // namespace

Findings gather(const std::filesystem::path& model, const Options& options,
                const records::RecordStore& store) {
  require_cpu(options.target, "a report");
  const Target target = engine::target_of(options);
  const std::unique_ptr<const model::Model> opened = model::open_model(model, options);
  const TimedModel timed = compile_and_time(*opened, options, store, target);
  const engine::Executable& executable = *timed.executable;
  Findings findings{.model = model.filename().string(),
                    .target = target.key(),
                    .threads = target.threads,
                    .version = std::string(records::compiler_version()),
                    .latency_ms = timed.times.latency_ms,
                    .roofs = tuning::measure_roofs(target),
                    .precision = opened->tuned_precision()};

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
    const records::RecordKey key = search::record_key(task, target, executable.source.sketch);
    int64_t cursor = 0;
    std::vector<records::Record> records = store.since(key, cursor);
    if (!records.empty()) {
      const std::string baseline = search::baseline_of(task, target, executable.source.sketch);
      std::erase_if(records, [&](const records::Record& record) { return record.baseline != baseline; });
    }
    std::vector<Trial> trials = trials_of(records);
    records = records::after_withdrawals(std::move(records));

    KernelFindings& kernel = findings.kernels.emplace_back(std::move(kernels[position]));
    kernel.trials = std::ssize(records);
    kernel.gain = gain_of(executable.choices[position], records, trials);
    findings.failed_trials +=
        std::ranges::count(records, records::Record::Status::Failed, &records::Record::status);
    keys.insert(key.task);
    histories.push_back({scale * kernel.latency_ms * kernel.gain, std::move(trials)});
    samples.push_back(sample_trials(task, records));
  }
  findings.curve = tuning_curve(histories);
  findings.predictions = predict_out_of_fold(
      samples, target, tuning::are_cold(tuning::weight_bytes(executable.plan()), target), *executable.pool);
  findings.tuned_elsewhere =
      std::ranges::any_of(store.tallies(), [&](const records::RecordStore::Tally& tally) {
        return keys.contains(tally.key.task) &&
               (tally.key.target != findings.target || tally.key.threads != findings.threads);
      });
  return findings;
}

}  // namespace lw::report
