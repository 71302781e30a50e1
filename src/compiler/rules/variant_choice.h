#pragma once

#include <span>

#include "compiler/ir/computation.h"
#include "compiler/target/target.h"

namespace lw::rules {

/// The first of a task's variants, and the others unless the user has ruled them out.
std::span<const Computation> allowed_variants(const Task& task, const Target& target);

/// The variant that runs when nothing is tuned: the one that an analytic model expects to be fastest.
size_t default_variant(const Task& task, const Target& target);

}  // namespace lw::rules
