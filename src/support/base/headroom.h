#pragma once

#include <cstddef>

// LLVM, GMP and the C library end the process when some of their allocations fail. So work that uses them
// starts only with memory to spare under the process's limits.

namespace lw::inline base {

inline constexpr std::size_t kThreadStackBytes = std::size_t{16} << 20;

/// Throws Error unless there is enough memory for the next step of a compilation.
void require_headroom();

/// Whether so many threads can start, and each get a heap of its own.
bool has_room_for_threads(std::size_t threads);

}  // namespace lw::inline base
