#include "ops/variants.h"

#include "ops/winograd.h"

namespace lw {

Task with_variants(Computation computation) {
  Task task{ops::winograd_variants(computation)};
  task.variants.insert(task.variants.begin(), std::move(computation));
  return task;
}

}  // namespace lw
