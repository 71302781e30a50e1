#include "tools/dataset/dataset.h"

#include <fmt/format.h>

#include <algorithm>
#include <numeric>

#include "support/base/stable_hash.h"
#include "tuner/records/record.h"

namespace lw::dataset {

std::string ListedTask::key() const { return stable_hash(fmt::format("{}", fmt::join(variants, "\n"))); }

double TimedProgram::speedup() const {
  if (speedups.size() < 2) return speedups.empty() ? 0 : speedups.front();
  return std::accumulate(speedups.begin() + 1, speedups.end(), 0.0) /
         static_cast<double>(speedups.size() - 1);
}

bool Dataset::add(ListedTask task) {
  const std::string key = task.key();
  const auto known = tasks.find(key);
  if (known == tasks.end()) return tasks.emplace(key, std::move(task)).second;
  std::vector<Use>& uses = known->second.uses;
  for (Use& use : task.uses) {
    if (std::ranges::count(uses, use) == 0) uses.push_back(std::move(use));
  }
  return false;
}

}  // namespace lw::dataset
