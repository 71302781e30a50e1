#pragma once

#include <cstddef>
#include <vector>

namespace lw::graph {

/// A buffer that is in use from one call to another, both included.
struct Lifetime {
  std::size_t bytes;
  std::size_t first_call;
  std::size_t last_call;
};

struct Arena {
  /// One for each buffer.
  std::vector<std::size_t> offsets;
  std::size_t bytes = 0;
};

/// Gives buffers offsets that are multiples of `alignment`. Only those never in use together share memory.
/// Those that do have the same middle. Threads take a buffer's parts in order, so each mostly overwrites
/// lines that its own cache holds, and need not fetch them from another core's.
Arena pack_arena(const std::vector<Lifetime>& buffers, std::size_t alignment);

}  // namespace lw::graph
