#include "compiler/rules/variant_choice.h"

#include <algorithm>
#include <cmath>

#include "compiler/rules/gemm_form.h"
#include "compiler/rules/transform_chain.h"

namespace lw::rules {
namespace {

// What one core gets from main memory while the others read too. A network's weights do not stay in a cache.
constexpr double kWeightBytesPerCycle = 4;
// Writing a vector in one pass over a whole tensor, and reading it in the next, often on another core.
constexpr double kCyclesBetweenPasses = 12;
// Another variant rounds differently and loads more slowly, so it must be clearly faster.
constexpr double kClearGain = 1.1;

bool multiplies(const Draft& draft, const Stage& stage) {
  return stage.reduction && !draft.is_transform(stage);
}

double vectors_in(const Draft& draft, const Stage& stage, const std::vector<Axis>& axes) {
  return points_of(axes) / static_cast<double>(draft.lanes(stage.values[0].type()));
}

double stage_cycles(const Draft& draft, const Stage& stage) {
  if (!multiplies(draft, stage)) return vectors_in(draft, stage, stage.axes) * kCyclesPerVector;
  const std::vector<RatedGemm> choices = rank_gemm_forms(draft, stage);
  if (choices.empty()) return vectors_in(draft, stage, stage.all_axes()) * kCyclesPerVector;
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
  const std::vector<PlacedBlock> blocks = draft.tree().blocks();
  const std::optional<TransformChain> chain = chain_ending_in(draft, blocks.back().block->stage);
  const bool in_batches = chain && chain->has_batch_for_each(target.threads);
  double cycles = 0;
  for (const auto& [block, path] : blocks) {
    const Stage& stage = block->stage;
    if (is_known_at_load(draft.tree(), stage.name())) continue;
    cycles += stage_cycles(draft, stage);
    const auto is_product = [&](const PlacedBlock& reader) { return multiplies(draft, reader.block->stage); };
    const bool is_pass =
        multiplies(draft, stage) ||
        (draft.is_transform(stage) && std::ranges::any_of(draft.tree().readers_of(stage), is_product));
    if (is_pass && !in_batches && draft.tree().storage.contains(stage.name()))
      cycles += vectors_in(draft, stage, stage.axes) * kCyclesBetweenPasses;
  }
  return cycles;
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
