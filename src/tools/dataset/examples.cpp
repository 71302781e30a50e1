#include "tools/dataset/examples.h"

#include <algorithm>
#include <cmath>

#include "compiler/schedule/replay.h"
#include "frontend/lang/parse.h"
#include "session/engine/thread_pool.h"
#include "support/base/error.h"

namespace lw::dataset {
namespace {

std::optional<cost::Features> features_of(const measure::Candidate& candidate,
                                          std::span<const Computation> variants, const Survey& survey) {
  if (candidate.variant >= variants.size())
    fail("the task {} has no variant {}", survey.task, candidate.variant);
  try {
    const LoopTree tree = replay(variants[candidate.variant], lang::parse_schedule(candidate.schedule));
    return cost::extract_features(tree, survey.target, survey.cold_weights);
  } catch (const Error&) {
    return std::nullopt;
  }
}

void fill(Examples& examples, const ListedTask& task) {
  std::vector<Computation> variants;
  variants.reserve(task.variants.size());
  for (const std::string& text : task.variants) variants.push_back(lang::parse_computation(text, task.name));
  double best = 0;
  for (const TimedProgram& program : examples.survey->programs) {
    if (program.speedups.empty()) continue;
    std::optional<cost::Features> features = features_of(program.candidate, variants, *examples.survey);
    if (!features) {
      ++examples.outdated;
      continue;
    }
    examples.programs.push_back(&program);
    examples.features.push_back(std::move(*features));
    best = std::max(best, program.speedup());
  }
  for (const TimedProgram* program : examples.programs)
    examples.shares.push_back(static_cast<float>(program->speedup() / best));
}

}  // namespace

std::vector<Examples> examples_of(const Dataset& dataset, Split split, double share) {
  const std::map<std::string, Split> splits = splits_of(dataset);
  std::vector<Examples> all;
  for (const Survey& survey : dataset.surveys) {
    if (splits.at(survey.task) == split) all.push_back({&survey});
  }
  // Keys are hashes, so a first part in this order is a fair sample, whatever the order of the files.
  std::ranges::stable_sort(
      all, {}, [](const Examples& examples) { return std::string_view(examples.survey->task).substr(8); });
  all.resize(static_cast<size_t>(std::ceil(share * static_cast<double>(all.size()))));
  engine::ThreadPool(lw_available_cores()).for_each(all.size(), [&](size_t i) {
    fill(all[i], dataset.tasks.at(all[i].survey->task));
  });
  std::erase_if(all, [](const Examples& examples) { return examples.programs.size() < 2; });
  return all;
}

}  // namespace lw::dataset
