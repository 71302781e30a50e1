#pragma once

#include "compiler/ir/computation.h"
#include "compiler/schedule/step.h"
#include "compiler/target/target.h"

namespace lw::measure {

/// The schedule with which the right answer is computed: none, but that a long reduction works on a few
/// elements at a time, on every thread; on a GPU, each element has a thread. Each element takes its values in
/// the written order, and nothing is inlined, copied or vectorised, so it has little in common with the
/// schedules that it judges.
Schedule reference_schedule(const Computation& computation, const Target& target);

}  // namespace lw::measure
