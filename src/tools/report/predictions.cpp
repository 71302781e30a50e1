#include "tools/report/predictions.h"

#include <algorithm>
#include <random>

#include "compiler/ir/printer.h"
#include "compiler/schedule/replay.h"
#include "frontend/lang/parse.h"
#include "support/base/error.h"
#include "tuner/cost/metrics.h"

namespace lw::report {
namespace {

constexpr size_t kLeastTrials = 20;
constexpr size_t kMostTrials = 1500;
constexpr int kFolds = 5;

struct Pick {
  size_t task;
  const TimedSchedule* trial;
};

/// Takes from the tasks in turn. A lone trial is the best of its task whatever its speed, so it says nothing.
std::vector<Pick> pick_trials(std::span<const TaskTrials> tasks) {
  std::vector<Pick> picks;
  for (size_t turn = 0; turn < kMostTrials; ++turn) {
    for (size_t task = 0; task < tasks.size() && picks.size() < kMostTrials; ++task) {
      if (tasks[task].size() > std::max<size_t>(turn, 1)) picks.push_back({task, &tasks[task][turn]});
    }
  }
  return picks;
}

std::vector<cost::Sample> replay_all(std::span<const Pick> picks, const Target& target, bool cold_weights,
                                     const engine::ThreadPool& pool) {
  std::vector<cost::Sample> samples(picks.size());
  pool.for_each(picks.size(), [&](size_t i) {
    const auto [task, trial] = picks[i];
    try {
      const LoopTree tree = replay(*trial->variant, lang::parse_schedule(trial->schedule));
      // Gains are paired measurements, so unlike times they do not drift with the machine's load.
      samples[i] = {task, cost::extract_features(tree, target, cold_weights), trial->gain};
    } catch (const Error&) {
      // An imported record may hold a schedule that this build refuses.
      samples[i].throughput = 0;
    }
  });
  std::erase_if(samples, [](const cost::Sample& sample) { return sample.throughput == 0; });
  return samples;
}

}  // namespace

TaskTrials sample_trials(const Task& task, std::span<const records::Record> records) {
  std::vector<std::string> variants(task.variants.size());
  for (size_t i = 1; i < variants.size(); ++i) variants[i] = to_text(task.variants[i]);

  TaskTrials trials;
  for (const records::Record& record : records) {
    const auto variant = std::ranges::find(variants, record.variant);
    const bool is_timed = record.status != records::Record::Status::Failed && record.gain > 0;
    if (is_timed && variant != variants.end()) {
      trials.push_back({&task.variants[variant - variants.begin()], record.schedule, record.gain});
    }
  }
  std::ranges::shuffle(trials, std::mt19937_64(trials.size()));
  trials.resize(std::min(trials.size(), kMostTrials));
  return trials;
}

std::optional<Predictions> predict_out_of_fold(std::span<const TaskTrials> tasks, const Target& target,
                                               bool cold_weights, const engine::ThreadPool& pool) {
  const std::vector<cost::Sample> samples = replay_all(pick_trials(tasks), target, cold_weights, pool);
  if (samples.size() < kLeastTrials) return std::nullopt;
  const std::vector<cost::Prediction> all =
      cost::out_of_fold_predictions(*cost::make_tree_model(0), samples, kFolds);
  if (all.empty()) return std::nullopt;

  Predictions predictions{.folds = kFolds,
                          .rmse = cost::root_mean_square_error(all),
                          .r_squared = cost::r_squared(all),
                          .pairwise_accuracy = cost::pairwise_accuracy(all)};
  for (const cost::Prediction& one : all)
    predictions.trials.push_back({one.task, one.measured, one.predicted});
  return predictions;
}

}  // namespace lw::report
