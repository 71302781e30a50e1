#include "graph/arena.h"

#include <algorithm>
#include <numeric>

namespace lw {

using std::size_t;

Arena pack_arena(const std::vector<Lifetime>& buffers, size_t alignment) {
  const auto padded_bytes = [&](size_t buffer) {
    return (buffers[buffer].bytes + alignment - 1) / alignment * alignment;
  };
  // The largest go first, each at the lowest free offset, so that the small ones fill the gaps.
  std::vector<size_t> order(buffers.size());
  std::iota(order.begin(), order.end(), 0);
  std::ranges::stable_sort(order, std::ranges::greater(), padded_bytes);

  Arena arena{.offsets = std::vector<size_t>(buffers.size())};
  std::vector<size_t> by_offset;
  for (const size_t buffer : order) {
    size_t offset = 0;
    for (const size_t other : by_offset) {
      const bool together = buffers[other].first_call <= buffers[buffer].last_call &&
                            buffers[buffer].first_call <= buffers[other].last_call;
      if (!together) continue;
      if (offset + padded_bytes(buffer) <= arena.offsets[other]) break;
      offset = std::max(offset, arena.offsets[other] + padded_bytes(other));
    }
    arena.offsets[buffer] = offset;
    arena.bytes = std::max(arena.bytes, offset + padded_bytes(buffer));
    const auto offset_of = [&](size_t other) { return arena.offsets[other]; };
    by_offset.insert(std::ranges::upper_bound(by_offset, offset, {}, offset_of), buffer);
  }
  return arena;
}

}  // namespace lw
