#include <algorithm>
#include <cmath>
#include <random>

#include "session/tuning/cost_model_file.h"
#include "support/base/error.h"
#include "support/base/helper_thread.h"
#include "support/base/median.h"
#include "tools/dataset/examples.h"
#include "tools/dataset/files.h"
#include "tools/dataset/scores.h"

namespace lw::dataset {
namespace {

using Ranking = std::function<std::vector<float>(const Examples&)>;

/// Random choice is scored on so many copies of each task.
constexpr int kRandomDraws = 20;

RankedTask ranked(const Examples& examples, const Dataset& dataset, std::span<const float> predicted,
                  double (*speedup_of)(const TimedProgram&)) {
  double best = 0;
  for (const TimedProgram* program : examples.programs) best = std::max(best, speedup_of(*program));
  const double reference = examples.survey->reference_seconds;
  RankedTask task{.best_seconds = reference / best, .default_seconds = reference};
  for (size_t i = 0; i < predicted.size(); ++i)
    task.predictions.push_back({0, predicted[i], speedup_of(*examples.programs[i]) / best});
  for (const Use& use : dataset.tasks.at(examples.survey->task).uses) {
    if (is_scored(use)) task.calls[use.network] = use.calls;
  }
  return task;
}

double label(const TimedProgram& program) { return program.speedup(); }
double last_timing(const TimedProgram& program) { return program.speedups.back(); }

std::vector<float> by_cycles(const Examples& examples) {
  static const size_t column = cost::column_named("program.cycles");
  std::vector<float> logarithms;
  logarithms.reserve(examples.features.size());
  for (const cost::Features& program : examples.features)
    logarithms.push_back(program.rows.empty() ? 0 : program.rows[column]);
  const float least = std::ranges::min(logarithms);
  for (float& value : logarithms) value = std::exp2(least - value);
  return logarithms;
}

/// The second timing, which is scored against the third. A program that has only one is never picked.
std::vector<float> by_second_timing(const Examples& examples) {
  std::vector<float> speedups;
  speedups.reserve(examples.programs.size());
  for (const TimedProgram* program : examples.programs)
    speedups.push_back(program->speedups.size() > 2 ? static_cast<float>(program->speedups[1]) : 0);
  return speedups;
}

/// Times of different machines do not add up.
void keep_commonest_hardware(std::vector<Examples>& all, const Dataset& dataset) {
  std::map<std::string, int> tasks;
  for (const Examples& examples : all) tasks[examples.survey->hardware()] = 0;
  // All splits count, so that they are scored on the same machine where they can be.
  for (const Survey& survey : dataset.surveys) {
    if (const auto entry = tasks.find(survey.hardware()); entry != tasks.end()) ++entry->second;
  }
  const std::string commonest =
      std::ranges::max_element(tasks, {}, [](const auto& entry) { return entry.second; })->first;
  std::erase_if(all, [&](const Examples& examples) { return examples.survey->hardware() != commonest; });
}

void add_noise(std::span<const Examples> all, loopwright::dataset::Evaluation& result) {
  std::vector<double> first;
  std::vector<double> later;
  for (const Examples& examples : all) {
    for (const TimedProgram* program : examples.programs) {
      const std::vector<double>& speedups = program->speedups;
      if (speedups.size() < 3) continue;
      first.push_back(std::abs(speedups[0] - program->speedup()) / program->speedup());
      later.push_back(std::abs(speedups[1] - speedups[2]) / program->speedup());
    }
  }
  if (first.empty()) return;
  result.first_timing_noise = median(first);
  result.retiming_noise = median(later);
}

}  // namespace
}  // namespace lw::dataset

loopwright::dataset::Evaluation loopwright::dataset::evaluate(const std::filesystem::path& folder,
                                                              const std::filesystem::path& model,
                                                              bool on_validation) {
  using namespace lw::dataset;
  const std::unique_ptr<lw::cost::Predictor> predictor = lw::tuning::load_predictor(model);
  const Dataset dataset = read_dataset(folder);
  std::vector<Examples> all = lw::with_enough_stack(
      [&] { return examples_of(dataset, on_validation ? Split::Validation : Split::HeldOut); });
  if (all.empty()) {
    lw::fail("the dataset has no measured task {}",
             on_validation ? "for validation: collect more tasks"
                           : "of a held-out network: score on its validation tasks, with --validation");
  }
  keep_commonest_hardware(all, dataset);
  const auto score = [&](const Ranking& ranking, int draws = 1,
                         double (*speedup_of)(const TimedProgram&) = label) {
    std::vector<RankedTask> tasks;
    for (const Examples& examples : all) {
      for (int draw = 0; draw < draws; ++draw)
        tasks.push_back(ranked(examples, dataset, ranking(examples), speedup_of));
    }
    return scores_of(tasks);
  };
  std::mt19937 random(0);
  const auto by_chance = [&](const Examples& examples) {
    std::vector<float> scores(examples.programs.size());
    std::ranges::generate(scores, [&] { return std::generate_canonical<float, 24>(random); });
    return scores;
  };

  Evaluation result{.hardware = all.front().survey->hardware(), .tasks = std::ssize(all)};
  for (const Examples& examples : all) {
    result.programs += std::ssize(examples.programs);
    result.outdated_programs += examples.outdated;
  }
  result.model = score([&](const Examples& examples) { return predictor->predict(examples.features); });
  result.baselines["analytic"] = score(by_cycles);
  result.baselines["random"] = score(by_chance, kRandomDraws);
  if (!on_validation) result.baselines["ceiling"] = score(by_second_timing, 1, last_timing);
  add_noise(all, result);
  return result;
}
