#pragma once

#include "compiler/target/target.h"
#include "support/base/array.h"

namespace lw::cycles {

/// The chunks to give the threads for this much work: 1 if waking them would cost more than it saves.
int64_t chunks_for(const Target& target, double cycles);

/// What one core takes to read memory that its own caches do not hold.
inline double cycles_to_stream(double bytes) { return bytes / 4; }

}  // namespace lw::cycles
