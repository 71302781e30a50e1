// One run of the search with parts of it turned off, for __main__.py:
//   bench-search MODEL DATABASE TRIALS SEED [PART...]
// It prints, as JSON, the winners' speed-up over the default schedules in races of their own, and what the
// speed-up was after each trial. Beside those of SearchMethod, one part is pretraining.

#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <cstdio>
#include <map>

#include "compiler/ir/printer.h"
#include "compiler/rules/derive.h"
#include "compiler/rules/variant_choice.h"
#include "session/tuning/cost_model_file.h"
#include "session/tuning/tuning_tasks.h"
#include "support/base/error.h"
#include "support/base/median.h"
#include "support/base/worker_program.h"
#include "tuner/measure/local_measurer.h"
#include "tuner/search/stored.h"
#include "tuner/search/tuner.h"

namespace lw {
namespace {

search::SearchMethod method_without(std::span<const std::string> parts) {
  const std::map<std::string, bool search::SearchMethod::*> switches{
      {"suggestions", &search::SearchMethod::suggestions},
      {"evolution", &search::SearchMethod::evolution},
      {"crossover", &search::SearchMethod::crossover},
      {"cost_model", &search::SearchMethod::cost_model},
      {"descent", &search::SearchMethod::descent},
      {"task_scheduler", &search::SearchMethod::task_scheduler}};
  search::SearchMethod method;
  for (const std::string& part : parts) {
    if (part == "pretraining") continue;
    if (!switches.contains(part)) fail("the search has no part '{}'", part);
    method.*switches.at(part) = false;
  }
  return method;
}

/// What the run would leave the user with. If nothing beat a random first incumbent, which has no record,
/// the runner-up stands in for it.
measure::Candidate winner_of(const Task& task, const measure::Problem& problem,
                             const measure::Candidate& untuned, const records::RecordStore& store,
                             const Target& target, const search::SearchMethod& method) {
  if (const std::optional<search::StoredSchedule> best = search::stored_best(store, task, target)) {
    return {best->variant, to_text(best->schedule)};
  }
  std::int64_t cursor = 0;
  const std::vector<records::Record> records = store.since(search::record_key(task, target), cursor);
  if (method.suggestions) return untuned;
  if (records.empty()) fail("a task has had no trial: allow more");
  const records::Record& next = *std::ranges::max_element(records, {}, &records::Record::gain);
  const auto text =
      next.variant.empty() ? problem.variants.begin() : std::ranges::find(problem.variants, next.variant);
  return {static_cast<size_t>(text - problem.variants.begin()), next.schedule};
}

measure::Measurement race(measure::Measurer& measurer, const measure::Problem& problem,
                          const measure::Candidate& incumbent, const measure::Candidate& candidate) {
  measurer.submit({problem, incumbent, {candidate}});
  std::optional<measure::Measurement> measurement;
  while (!measurement) measurement = measurer.next(std::chrono::seconds(1));
  if (!measurement->timed()) fail("a winner cannot be timed: {}", measurement->failure);
  return *measurement;
}

/// A task's trials, and its time in the network with the winner.
struct Outcome {
  std::vector<records::Record> records;
  double seconds;
};

/// The network's time after each trial, worked back from the end by the gains of the winners.
std::vector<double> seconds_by_trial(std::span<const Outcome> outcomes) {
  std::multimap<std::int64_t, double> savings;
  double total = 0;
  for (const auto& [records, seconds] : outcomes) {
    double final_gain = 1;
    for (const records::Record& record : records) {
      if (record.status == records::Record::Status::Accepted) final_gain = record.gain;
    }
    const double first = seconds * final_gain;
    total += first;
    double gain = 1;
    for (const records::Record& record : records) {
      const double next = record.status == records::Record::Status::Accepted ? record.gain : gain;
      savings.emplace(record.measured_at, (first / gain) - (first / next));
      gain = next;
    }
  }
  std::vector<double> curve;
  curve.reserve(savings.size());
  for (const auto& [time, saved] : savings) curve.push_back(total -= saved);
  return curve;
}

void run(std::span<const std::string> arguments) {
  if (arguments.size() < 4) fail("usage: bench-search MODEL DATABASE TRIALS SEED [PART...]");
  const search::SearchMethod method = method_without(arguments.subspan(4));
  const Options options;
  const Target target = find_target(options.target, options.threads);
  records::RecordStore store(arguments[1], records::RecordStore::Access::Write);
  if (!store.tallies().empty()) fail("{} has records: a run needs a database of its own", arguments[1]);
  std::vector<std::string> warnings;
  const std::vector<search::TuningTask> tasks = tuning::tuning_tasks(
      tuning::optimised_plan(*model::open_model(arguments[0], options), options), target, 0, warnings);

  measure::LocalMeasurer measurer(worker_program());
  const std::uint64_t seed = std::stoull(arguments[3]);
  const bool is_cold = std::ranges::count(arguments.subspan(4), "pretraining") > 0;
  const search::TuningSummary summary =
      search::tune_tasks(tasks, target, measurer, store, {.trials = std::stoll(arguments[2]), .seed = seed},
                         1, method, tuning::open_cost_model(is_cold ? "none" : "", target, seed));

  // A race ends early for a candidate that is behind, so the two take turns at being the candidate.
  // In a network, the errors of the tasks' races average out.
  const int turns = tasks.size() == 1 ? 5 : 1;
  double untuned_seconds = 0;
  double tuned_seconds = 0;
  std::vector<Outcome> outcomes;
  for (const search::TuningTask& task : tasks) {
    measure::Problem problem{
        .isa = target.name(), .threads = target.threads, .cold_weights = task.cold_weights};
    for (const Computation& variant : task.task.variants) problem.variants.push_back(to_text(variant));
    const size_t variant = rules::default_variant(task.task, target);
    const measure::Candidate untuned{variant,
                                     to_text(rules::default_schedule(task.task.variants[variant], target))};
    const measure::Candidate winner = winner_of(task.task, problem, untuned, store, target, method);
    std::vector<double> seconds;
    std::vector<double> speedups;
    for (int turn = 0; turn < turns; ++turn) {
      const measure::Measurement there = race(measurer, problem, untuned, winner);
      const measure::Measurement back = race(measurer, problem, winner, untuned);
      seconds.push_back(there.incumbent_seconds);
      speedups.push_back(
          std::sqrt(there.incumbent_seconds / there.seconds * back.seconds / back.incumbent_seconds));
    }
    untuned_seconds += task.weight * median(seconds);
    std::int64_t cursor = 0;
    outcomes.push_back({store.since(search::record_key(task.task, target), cursor),
                        task.weight * median(seconds) / median(speedups)});
    tuned_seconds += outcomes.back().seconds;
  }
  std::vector<double> by_trial = seconds_by_trial(outcomes);
  for (double& value : by_trial) value = untuned_seconds / value;
  fmt::print(R"({{"speedup": {}, "default_ms": {}, "trials": {}, "failed_trials": {}, "seconds": {}, )"
             R"("by_trial": [{:.4f}]}})"
             "\n",
             untuned_seconds / tuned_seconds, untuned_seconds * 1e3, summary.trials, summary.failed_trials,
             summary.seconds, fmt::join(by_trial, ", "));
}

}  // namespace
}  // namespace lw

int main(int argc, char** argv) try {
  lw::run(std::vector<std::string>(argv + 1, argv + argc));
} catch (const std::exception& error) {
  std::fputs(error.what(), stderr);
  std::fputc('\n', stderr);
  return 1;
}
