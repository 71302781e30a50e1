#pragma once

#include <cstddef>
#include <cstdint>
#include <span>

#include "support/runtime/thread_pool.h"

// Puts the machine in the state in which a kernel finds it inside a network.

namespace lw::measure {

/// `body` must not throw.
template <typename Body>
void parallel_for(lw_pool* pool, std::int64_t chunks, Body body) {
  lw_parallel_for(
      pool, chunks, [](void* closure, std::int64_t chunk, int) { (*static_cast<Body*>(closure))(chunk); },
      &body);
}

/// How often another process has taken a core from this one.
long preemptions();

/// Drops memory from every level of every core's cache. The pool shares the work, which keeps it awake.
void flush_from_caches(std::span<const std::span<const std::byte>> regions, lw_pool* pool);

/// Leaves memory as a producer would: each thread's run of it is in that thread's cache alone, and changed.
void hand_over(std::span<std::byte> region, lw_pool* pool);

/// Returns when every thread of the pool is spinning, or after a moment if some cannot get a core.
void wake(lw_pool* pool);

}  // namespace lw::measure
