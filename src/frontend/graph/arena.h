#pragma once

#include <cstddef>
#include <cstdint>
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

/// Where buffers of different lengths lie in the memory that they share.
enum class Overlap : std::uint8_t {
  /// Threads take a buffer's parts in order, so each then mostly overwrites lines that its own cache holds.
  InMiddle,
  /// For buffers of which only the first part may be used.
  AtStart,
};

/// Gives buffers offsets that are multiples of `alignment`. Only those never in use together share memory.
Arena pack_arena(const std::vector<Lifetime>& buffers, std::size_t alignment,
                 Overlap overlap = Overlap::InMiddle);

}  // namespace lw::graph
