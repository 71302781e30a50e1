#include "search/variant_choice.h"

#include <algorithm>
#include <cmath>

#include "search/rules/access.h"
#include "search/rules/roles.h"

namespace lw {
namespace {

// What one core gets from main memory while the others read too. A network's weights do not stay in a cache.
constexpr double kWeightBytesPerCycle = 4;
// A vector of any stage but a product: mostly its load and its store.
constexpr double kCyclesPerVector = 2.5;
// Another variant rounds differently and loads more slowly, so it must be clearly faster.
constexpr double kClearGain = 1.1;

double stage_cycles(const Draft& draft, const Stage& stage) {
  const std::vector<RatedRoles> choices =
      has_reuse(stage) ? rate_roles(draft, stage) : std::vector<RatedRoles>();
  if (choices.empty()) {
    const auto lanes = static_cast<double>(draft.lanes(stage.values[0].type()));
    return points_of(has_reuse(stage) ? stage.all_axes() : stage.axes) / lanes * kCyclesPerVector;
  }
  double weight_bytes = 0;
  for (const Expr& load : stage.loads()) {
    if (!is_known_at_load(draft.tree(), load.name())) continue;
    weight_bytes +=
        static_cast<double>(element_count(draft.tree().tensor(load.name()).shape) * size_of(load.type()));
  }
  // Prefetching overlaps the two, but not quite where they take equally long.
  constexpr double kOverlap = 4;
  return std::pow(std::pow(choices.front().tiling.cycles, kOverlap) +
                      std::pow(weight_bytes / kWeightBytesPerCycle, kOverlap),
                  1 / kOverlap);
}

double estimated_cycles(const Computation& computation, const Target& target) {
  const Draft draft = prepared_draft(computation, target);
  double cycles = 0;
  for (const auto& [block, path] : draft.tree().blocks()) {
    if (!is_known_at_load(draft.tree(), block->stage.name())) cycles += stage_cycles(draft, block->stage);
  }
  return cycles;
}

}  // namespace

std::span<const Computation> allowed_variants(const Task& task, const Target& target) {
  return std::span(task.variants).first(target.allows_variants ? task.variants.size() : 1);
}

size_t default_variant(const Task& task, const Target& target) {
  const std::span<const Computation> variants = allowed_variants(task, target);
  // The others take more code and memory, so under a cap they are left to the search, which checks it.
  if (variants.size() == 1 || target.max_scratch_bytes || target.max_code_bytes) return 0;
  std::vector<double> cycles(variants.size());
  std::ranges::transform(variants, cycles.begin(),
                         [&](const Computation& variant) { return estimated_cycles(variant, target); });
  cycles.front() /= kClearGain;
  return std::ranges::min_element(cycles) - cycles.begin();
}

}  // namespace lw
