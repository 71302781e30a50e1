#include "compiler/rules/variant_choice.h"

#include <algorithm>
#include <cmath>

#include "compiler/ir/contraction.h"
#include "compiler/ir/typical_sizes.h"
#include "compiler/rules/rules.h"

namespace lw::rules {
namespace {

// Another variant rounds differently and loads more slowly, so it must be clearly faster.
constexpr double kClearGain = 1.03;

/// Nor may it add more than this to the memory that a layer's weights take.
constexpr int64_t kMostExtraBytes = 32 << 20;
/// For that memory it must spare the vector units this share of the largest product's multiplications. A
/// smaller gain is left to tuning, which measures it.
constexpr double kSavingWorthMemory = 0.2;

int64_t bytes_of_largest_weight(const Computation& computation) {
  const LoopTree tree(computation);
  int64_t largest = 0;
  for (const Tensor& tensor : computation.tensors) {
    if (is_known_at_load(tree, tensor.name))
      largest = std::max(largest, element_count(tensor.shape) * size_of(tensor.type));
  }
  return largest;
}

/// A product of narrowed operands has none, since it is meant for a matrix instruction.
double multiplications_in(const Stage& stage) { return is_bilinear(stage) ? points_of(stage.all_axes()) : 0; }

bool is_worth_its_memory(const Computation& variant, const Computation& written) {
  const int64_t extra_bytes = bytes_of_largest_weight(variant) - bytes_of_largest_weight(written);
  double largest = 0;
  double saved = 0;
  for (const Stage& stage : written.stages) {
    largest = std::max(largest, multiplications_in(stage));
    saved += multiplications_in(stage);
  }
  for (const Stage& stage : variant.stages) saved -= multiplications_in(stage);
  return extra_bytes <= kMostExtraBytes && saved >= kSavingWorthMemory * largest;
}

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
  std::vector<double> cycles(variants.size(), HUGE_VAL);
  for (size_t variant = 1; variant < variants.size(); ++variant) {
    if (is_worth_its_memory(variants[variant], variants.front()))
      cycles[variant] = estimated_cycles(variants[variant], target);
  }
  if (std::ranges::min(cycles) == HUGE_VAL) return 0;
  cycles.front() = estimated_cycles(variants.front(), target) / kClearGain;
  return std::ranges::min_element(cycles) - cycles.begin();
}

}  // namespace lw::rules
