#include "frontend/graph/arena.h"

#include <algorithm>
#include <map>
#include <numeric>

namespace lw::graph {

using std::size_t;

namespace {

/// A stretch of memory, as long as the first of the buffers that take turns in it.
struct Slot {
  size_t offset;
  size_t bytes;
  std::map<size_t, size_t> last_by_first_call;

  [[nodiscard]] bool is_free_for(const Lifetime& buffer) const {
    const auto later = last_by_first_call.upper_bound(buffer.last_call);
    return later == last_by_first_call.begin() || std::prev(later)->second < buffer.first_call;
  }
};

}  // namespace

Arena pack_arena(const std::vector<Lifetime>& buffers, size_t alignment, Overlap overlap) {
  const auto padded_bytes = [&](size_t buffer) {
    return (buffers[buffer].bytes + alignment - 1) / alignment * alignment;
  };
  std::vector<size_t> largest_first(buffers.size());
  std::iota(largest_first.begin(), largest_first.end(), 0);
  std::ranges::stable_sort(largest_first, std::ranges::greater(), padded_bytes);

  Arena arena{.offsets = std::vector<size_t>(buffers.size())};
  std::vector<Slot> slots;
  for (const size_t buffer : largest_first) {
    auto slot =
        std::ranges::find_if(slots, [&](const Slot& each) { return each.is_free_for(buffers[buffer]); });
    if (slot == slots.end()) {
      slot = slots.insert(slot, {arena.bytes, padded_bytes(buffer)});
      arena.bytes += slot->bytes;
    }
    const size_t spare = overlap == Overlap::InMiddle ? slot->bytes - padded_bytes(buffer) : 0;
    arena.offsets[buffer] = slot->offset + (spare / 2 / alignment * alignment);
    slot->last_by_first_call.emplace(buffers[buffer].first_call, buffers[buffer].last_call);
  }
  return arena;
}

}  // namespace lw::graph
