#include "graph/arena.h"

#include <algorithm>
#include <numeric>

namespace lw {

using std::size_t;

Arena pack_arena(const std::vector<Lifetime>& buffers, size_t alignment) {
  const auto padded_bytes = [&](size_t buffer) {
    return (buffers[buffer].bytes + alignment - 1) / alignment * alignment;
  };
  std::vector<size_t> largest_first(buffers.size());
  std::iota(largest_first.begin(), largest_first.end(), 0);
  std::ranges::stable_sort(largest_first, std::ranges::greater(), padded_bytes);

  Arena arena{.offsets = std::vector<size_t>(buffers.size())};
  // Each is a stretch of memory, as long as the first of the buffers that take turns in it.
  std::vector<std::vector<size_t>> slots;
  for (const size_t buffer : largest_first) {
    const auto in_use_together = [&](size_t other) {
      return buffers[other].first_call <= buffers[buffer].last_call &&
             buffers[buffer].first_call <= buffers[other].last_call;
    };
    const auto slot = std::ranges::find_if(slots, [&](const std::vector<size_t>& tenants) {
      return std::ranges::none_of(tenants, in_use_together);
    });
    if (slot == slots.end()) {
      slots.push_back({buffer});
      arena.offsets[buffer] = arena.bytes;
      arena.bytes += padded_bytes(buffer);
    } else {
      const size_t spare = padded_bytes(slot->front()) - padded_bytes(buffer);
      arena.offsets[buffer] = arena.offsets[slot->front()] + (spare / 2 / alignment * alignment);
      slot->push_back(buffer);
    }
  }
  return arena;
}

}  // namespace lw
