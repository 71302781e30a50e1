// One run of the search with parts of it turned off, for search.py:
//   bench-search MODEL DATABASE TRIALS SEED [PART...]
// It prints, as JSON, the winners' speed-up over the default schedules in races of their own.

#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <cstdio>
#include <map>

#include "base/error.h"
#include "base/median.h"
#include "base/worker_program.h"
#include "ir/printer.h"
#include "measure/local_measurer.h"
#include "search/derive.h"
#include "search/stored.h"
#include "search/tuner.h"
#include "search/variant_choice.h"
#include "session/tuned_model.h"

namespace lw {
namespace {

SearchMethod method_without(std::span<const std::string> parts) {
  const std::map<std::string, bool SearchMethod::*> switches{
      {"suggestions", &SearchMethod::suggestions}, {"evolution", &SearchMethod::evolution},
      {"crossover", &SearchMethod::crossover},     {"cost_model", &SearchMethod::cost_model},
      {"descent", &SearchMethod::descent},         {"task_scheduler", &SearchMethod::task_scheduler}};
  SearchMethod method;
  for (const std::string& part : parts) {
    if (!switches.contains(part)) fail("the search has no part '{}'", part);
    method.*switches.at(part) = false;
  }
  return method;
}

/// What the run would leave the user with. If nothing beat a random first incumbent, which has no record,
/// the runner-up stands in for it.
Candidate winner_of(const Task& task, const Problem& problem, const Candidate& untuned,
                    const RecordStore& store, const Target& target, const SearchMethod& method) {
  if (const std::optional<StoredSchedule> best = stored_best(store, task, target)) {
    return {best->variant, to_text(best->schedule)};
  }
  std::int64_t cursor = 0;
  const std::vector<Record> records = store.since(record_key(task, target), cursor);
  if (method.suggestions) return untuned;
  if (records.empty()) fail("a task has had no trial: allow more");
  const Record& next = *std::ranges::max_element(records, {}, &Record::gain);
  const auto text =
      next.variant.empty() ? problem.variants.begin() : std::ranges::find(problem.variants, next.variant);
  return {static_cast<size_t>(text - problem.variants.begin()), next.schedule};
}

Measurement race(Measurer& measurer, const Problem& problem, const Candidate& incumbent,
                 const Candidate& candidate) {
  measurer.submit({problem, incumbent, {candidate}});
  std::optional<Measurement> measurement;
  while (!measurement) measurement = measurer.next(std::chrono::seconds(1));
  if (!measurement->timed()) fail("a winner cannot be timed: {}", measurement->failure);
  return *measurement;
}

void run(std::span<const std::string> arguments) {
  if (arguments.size() < 4) fail("usage: bench-search MODEL DATABASE TRIALS SEED [PART...]");
  const SearchMethod method = method_without(arguments.subspan(4));
  const Options options;
  Compiler compiler(find_target(options.target, options.threads));
  const Target& target = compiler.target();
  RecordStore store(arguments[1], RecordStore::Access::Write);
  if (!store.tallies().empty()) fail("{} has records: a run needs a database of its own", arguments[1]);
  const std::unique_ptr<Model> source = open_model(arguments[0], options);
  const TunedModel model(*source, options, compiler, store, [] {});
  const bool cold_weights = model.constant_bytes() > target.l3_bytes / 2;
  std::vector<TuningTask> tasks;
  for (const WeightedTask& task : model.plan().tasks) {
    tasks.push_back({task.task, static_cast<double>(task.weight), cold_weights});
  }

  LocalMeasurer measurer(worker_program());
  const TuningSummary summary =
      tune_tasks(tasks, target, measurer, store,
                 {.trials = std::stoll(arguments[2]), .seed = std::stoull(arguments[3])}, 1, method);

  // A race ends early for a candidate that is behind, so the two take turns at being the candidate.
  // In a network, the errors of the tasks' races average out.
  const int turns = tasks.size() == 1 ? 5 : 1;
  double untuned_seconds = 0;
  double tuned_seconds = 0;
  for (const TuningTask& task : tasks) {
    Problem problem{.isa = target.isa, .threads = target.threads, .cold_weights = cold_weights};
    for (const Computation& variant : task.task.variants) problem.variants.push_back(to_text(variant));
    const size_t variant = default_variant(task.task, target);
    const Candidate untuned{variant, to_text(default_schedule(task.task.variants[variant], target))};
    const Candidate winner = winner_of(task.task, problem, untuned, store, target, method);
    std::vector<double> seconds;
    std::vector<double> speedups;
    for (int turn = 0; turn < turns; ++turn) {
      const Measurement there = race(measurer, problem, untuned, winner);
      const Measurement back = race(measurer, problem, winner, untuned);
      seconds.push_back(there.incumbent_seconds);
      speedups.push_back(
          std::sqrt(there.incumbent_seconds / there.seconds * back.seconds / back.incumbent_seconds));
    }
    untuned_seconds += task.weight * median(seconds);
    tuned_seconds += task.weight * median(seconds) / median(speedups);
  }
  fmt::print(R"({{"speedup": {}, "default_ms": {}, "trials": {}, "failed_trials": {}, "seconds": {}}})"
             "\n",
             untuned_seconds / tuned_seconds, untuned_seconds * 1e3, summary.trials, summary.failed_trials,
             summary.seconds);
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
