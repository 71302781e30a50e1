#pragma once

#include <span>

#include "compiler/cycles/device_model.h"
#include "tuner/cost/statement.h"

namespace lw::cost {

/// The product of the extents of some levels of one kind.
double extent_of(std::span<const Level> levels, LoopKind kind);

/// The statements of the GPU launch that one of them is in. The last is the one at the root.
std::span<const Statement> launch_around(std::span<const Statement> statements, size_t position);

cycles::LaunchWork work_of(std::span<const Statement> launch);

/// In elements, between what neighbouring threads touch.
double stride_across_threads(const Statement& statement, const Access& access);

}  // namespace lw::cost
