#include "tuner/search/nearest.h"

#include <algorithm>
#include <cmath>

#include "compiler/ir/printer.h"
#include "frontend/lang/parse.h"
#include "support/base/error.h"
#include "support/base/stable_hash.h"

namespace lw::search {
namespace {

// Further away, a schedule's blocks fit the caches and the threads worse than the default's do.
constexpr double kFarthestRatio = 4;

/// By how large a factor the stages of two computations of one family differ at most; infinite if they are
/// different layers.
double ratio_between(const Computation& a, const Computation& b) {
  const auto same_weights = [](const Tensor& x, const Tensor& y) {
    return x.role != Role::Constant || x.shape == y.shape;
  };
  if (!std::ranges::equal(a.arguments(), b.arguments(), same_weights) || a.stages.size() != b.stages.size())
    return HUGE_VAL;
  double largest = 1;
  for (size_t i = 0; i < a.stages.size(); ++i) {
    double ratio = 1;
    const std::vector<Axis> ours = a.stages[i].all_axes();
    const std::vector<Axis> theirs = b.stages[i].all_axes();
    for (size_t d = 0; d < std::min(ours.size(), theirs.size()); ++d) {
      const auto [least, most] = std::minmax(ours[d].extent, theirs[d].extent);
      // A schedule does not tile an axis with a single value.
      if (least <= 1 && most > 1) return HUGE_VAL;
      ratio *= static_cast<double>(most) / static_cast<double>(least);
    }
    largest = std::max(largest, ratio);
  }
  return largest;
}

std::optional<StoredSchedule> adopt(const records::Record& record, const Task& task) {
  const std::string wanted =
      family_text(lang::parse_computation(record.variant.empty() ? record.computation : record.variant));
  for (size_t variant = 0; variant < task.variants.size(); ++variant) {
    if (family_text(task.variants[variant]) == wanted)
      return {{variant, lang::parse_schedule(record.schedule)}};
  }
  return std::nullopt;
}

}  // namespace

NearestSchedules::NearestSchedules(const records::RecordStore& store, const Target& target,
                                   MakeTask make_task)
    : store_(&store), target_(&target), make_task_(std::move(make_task)) {
  for (auto& [family, text] : store.tuned_tasks(target.key(), target.threads))
    tuned_.emplace(std::move(family), std::move(text));
}

std::optional<StoredSchedule> NearestSchedules::find(const Task& task) const {
  if (tuned_.empty() || store_->has(record_key(task, *target_))) return std::nullopt;
  const Computation& computation = task.variants.front();
  std::optional<StoredSchedule> nearest;
  double least = kFarthestRatio;
  const auto [first, last] = tuned_.equal_range(stable_hash(family_text(computation)));
  for (const auto& [family, text] : std::ranges::subrange(first, last)) {
    try {
      Computation tuned = lang::parse_computation(text);
      const double ratio = ratio_between(computation, tuned);
      if (ratio > least) continue;
      // A layer that may not have variants at one size may not at another.
      const Task lender = task.variants.size() > 1 ? make_task_(std::move(tuned)) : Task{{std::move(tuned)}};
      const std::optional<records::Record> best = best_record(*store_, lender, *target_);
      std::optional<StoredSchedule> found = best ? adopt(*best, task) : std::nullopt;
      if (!found) continue;
      nearest = std::move(found);
      least = ratio;
    } catch (const Error&) {
      continue;  // A merged record may hold a computation that cannot be read.
    }
  }
  return nearest;
}

}  // namespace lw::search
