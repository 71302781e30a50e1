#pragma once

#include <random>

#include "tuner/search/task_space.h"

// Both operators give a valid point of the first parent's sketch. It may be that parent again.

namespace lw::search {

/// Changes one hole by a step or a jump, or moves a factor between two levels of one loop's tiling.
/// Where a constraint forbids the result, the holes tied to that one give way.
TaskSpace::Point mutate(const TaskSpace& space, const TaskSpace::Point& parent, std::mt19937_64& random);

/// Takes the holes of some stages from `donor`, which may be of another sketch: holes are matched by name.
/// If only one stage has holes, its loops are crossed instead.
TaskSpace::Point cross(const TaskSpace& space, const TaskSpace::Point& parent, const TaskSpace::Point& donor,
                       std::mt19937_64& random);

}  // namespace lw::search
