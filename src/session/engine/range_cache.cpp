#include "session/engine/range_cache.h"

#include <algorithm>
#include <numeric>

#include "support/base/error.h"

namespace lw::engine {
namespace {

// A shape that comes this often among the calls remembered gets code of its own.
constexpr size_t kCallsRemembered = 12;
constexpr int kCallsOfRecurringShape = 4;
constexpr size_t kMostEntries = 4;
constexpr size_t kMostRefusals = 64;

/// The room of several open dimensions multiplies, and may dwarf the arrays.
bool is_wasteful(const ShapeRange& range, const ShapeKey& key) {
  constexpr double kMostRoomForEach = 4;
  constexpr double kHarmlessElements = 1 << 23;
  const auto elements = [](const Shape& shape) {
    return std::accumulate(shape.begin(), shape.end(), 1.0, std::multiplies());
  };
  double room = 0;
  double used = 0;
  for (const Sizes& sizes : range.sizes) room += elements(room_for(sizes));
  for (const Shape& shape : key.shapes) used += elements(shape);
  return room > std::max(kHarmlessElements, kMostRoomForEach * used);
}

template <typename List, typename Item>
void push_within(List& list, Item item, size_t most) {
  if (list.size() == most) list.pop_back();
  list.push_front(std::move(item));
}

}  // namespace

void RangeCache::note(const ShapeKey& key) {
  const std::lock_guard lock(mutex_);
  push_within(calls_, key, kCallsRemembered);
}

bool RangeCache::recurs(const ShapeKey& key) {
  const std::lock_guard lock(mutex_);
  return std::ranges::count(calls_, key) >= kCallsOfRecurringShape;
}

std::optional<ShapeKey> RangeCache::changed_from(const ShapeKey& key) {
  const std::lock_guard lock(mutex_);
  if (calls_.size() < 3 || calls_[1] == key || calls_[2] == key || calls_[1] == calls_[2])
    return std::nullopt;
  return calls_[1];
}

std::optional<RangeCache::Match> RangeCache::find(const ShapeKey& key) {
  const std::lock_guard lock(mutex_);
  for (auto entry = entries_.begin(); entry != entries_.end(); ++entry) {
    std::optional<Shape> slots = entry->range.slots_for(key);
    if (!slots) continue;
    entries_.splice(entries_.begin(), entries_, entry);
    return Match{entry->executable, std::move(*slots)};
  }
  return std::nullopt;
}

std::optional<RangeCache::Match> RangeCache::get(const ShapeKey& key, const Compile& compile) {
  if (recurs(key)) return std::nullopt;
  if (std::optional<Match> known = find(key)) return known;
  const std::optional<ShapeKey> before = changed_from(key);
  if (!before) return std::nullopt;

  const std::lock_guard compiling(compiling_);
  if (std::optional<Match> known = find(key)) return known;
  for (const ShapeRange& range : ranges_around(*before, key)) {
    if (std::ranges::count(refused_, range) > 0 || is_wasteful(range, key)) continue;
    try {
      auto executable = std::make_shared<SharedExecutable>(compile(range));
      if (executable->scratch_bytes() > ShapeCache::kMaxScratchBytes) fail("the range needs too much memory");
      const std::lock_guard lock(mutex_);
      push_within(entries_, Entry{range, std::move(executable)}, kMostEntries);
      break;
    } catch (const Error&) {
      // Code for the exact shape will run, or say what is wrong with it.
      push_within(refused_, range, kMostRefusals);
    }
  }
  return find(key);
}

}  // namespace lw::engine
