#pragma once

#include <cstddef>
#include <span>

#include "runtime/thread_pool.h"

// Puts the machine in the state in which a kernel finds it inside a network.

namespace lw {

/// Drops memory from every level of every core's cache. The pool shares the work, which keeps it awake.
void flush_from_caches(std::span<const std::span<const std::byte>> regions, lw_pool* pool);

/// Returns when every thread of the pool is spinning, or after a moment if some cannot get a core.
void wake(lw_pool* pool);

}  // namespace lw
