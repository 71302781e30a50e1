#include "compiler/rules/variant_choice.h"

#include <algorithm>

#include "compiler/ir/typical_sizes.h"
#include "compiler/rules/rules.h"

namespace lw::rules {
namespace {

// Another variant rounds differently and loads more slowly, so it must be clearly faster.
constexpr double kClearGain = 1.03;

double estimated_cycles(const Computation& computation, const Target& target) {
  Draft draft = prepared_draft(with_typical_room(computation), target);
  plan_groups(draft);
  return draft.estimated_cycles;
}

}  // namespace

std::span<const Computation> allowed_variants(const Task& task, const Target& target) {
  // Only the rules for a CPU can fuse the other variants' stages, without which they gain nothing.
  return std::span(task.variants).first(target.allows_variants && !target.gpu ? task.variants.size() : 1);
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

}  // namespace lw::rules
