#pragma once

#include <string>

#include "compiler/ir/computation.h"

// A schedule for a variant of a kernel says so in a line of its own, such as `variant winograd6`.

namespace lw::model {

inline std::string variant_line(const std::string& name) { return "variant " + name + "\n"; }

/// Empty for a task's first variant, which is the kernel as written.
std::string variant_line(const Task& task, size_t variant);

/// Returns the name in that line, if `schedule` has one, and turns the line into a comment.
std::string take_variant_name(std::string& schedule);

/// Refuses a name that is not among the kernel's variants.
Computation variant_named(const Computation& kernel, const std::string& name);

}  // namespace lw::model
