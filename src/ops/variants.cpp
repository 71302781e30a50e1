#include "ops/variants.h"

#include "ops/winograd.h"

namespace lw {

std::vector<Variant> variants_of(const Computation& computation) {
  std::vector<Variant> variants;
  for (const int64_t size : {6, 4, 10, 8, 3}) {
    if (std::optional<Computation> variant = ops::winograd(computation, size)) {
      variants.push_back({"winograd" + std::to_string(size), std::move(*variant)});
    }
  }
  return variants;
}

Task with_variants(Computation computation) {
  Task task{{std::move(computation)}};
  for (Variant& variant : variants_of(task.variants.front()))
    task.variants.push_back(std::move(variant.computation));
  return task;
}

}  // namespace lw
