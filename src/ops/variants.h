#pragma once

#include <string>
#include <vector>

#include "ir/computation.h"

namespace lw {

/// Another algorithm for a computation. Users store schedules that name a variant and its stages, so a change
/// to those stages needs a new name.
struct Variant {
  std::string name;
  Computation computation;
};

/// `computation` has canonical names, as each variant does.
std::vector<Variant> variants_of(const Computation& computation);

/// The computation, followed by its variants.
Task with_variants(Computation computation);

}  // namespace lw
