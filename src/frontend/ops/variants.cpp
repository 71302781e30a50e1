#include "frontend/ops/variants.h"

#include <algorithm>
#include "compiler/ir/printer.h"
#include "frontend/ops/sensitivity.h"
#include "frontend/ops/split_product.h"
#include "frontend/ops/strassen.h"
#include "frontend/ops/winograd.h"

namespace lw::ops {

std::vector<Variant> variants_of(const Computation& computation, Splitting splitting) {
  // A variant's stages could not take turns with those of a recurrence.
  const auto is_inside_recurrence = [](const Stage& stage) {
    return stage.reduction && stage.is_recurrence();
  };
  if (std::ranges::any_of(computation.stages, is_inside_recurrence)) return {};
  std::vector<Variant> variants = winograd_variants(computation);
  // Winograd's algorithm gains about as much as halves do, and far more than Strassen's.
  if (!variants.empty()) return variants;
  if (std::optional<Variant> seven = strassen(computation)) variants.push_back(std::move(*seven));
  if (splitting == Splitting::No) return variants;
  if (std::optional<Variant> split = split_product(computation)) variants.push_back(std::move(*split));
  return variants;
}

Task with_variants(Computation computation, Splitting splitting) {
  std::vector<Variant> variants = variants_of(computation, splitting);
  const std::set<Symbol> sensitive =
      ops::sensitive_tensors(computation, ops::with_stage_signs(computation, {}), {});
  Task task{{std::move(computation)}};
  for (Variant& variant : variants) {
    if (!sensitive.contains(variant.replaces)) task.variants.push_back(std::move(variant.computation));
  }
  return task;
}

Task with_all_variants(Computation computation, Splitting splitting) {
  std::vector<Variant> variants = variants_of(computation, splitting);
  Task task{{std::move(computation)}};
  for (Variant& variant : variants) task.variants.push_back(std::move(variant.computation));
  return task;
}

std::optional<Computation> guard_of(const Computation& written, const Computation& variant) {
  const std::string text = to_text(variant);
  for (Variant& known : variants_of(with_canonical_names(written))) {
    if (to_text(known.computation) == text) return std::move(known.guard);
  }
  return std::nullopt;
}

}  // namespace lw::ops
