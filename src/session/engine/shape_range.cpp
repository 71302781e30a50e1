#include "session/engine/shape_range.h"

#include <algorithm>
#include <bit>
#include <map>

#include "compiler/ir/linear.h"
#include "compiler/ir/simplify.h"

namespace lw::engine {
namespace {

/// Sequences mostly start short and grow. A batch, which comes first, gets no such head start.
constexpr int64_t kLeastRoomOfSequence = 128;

/// The dimensions that share a slot, which holds the smallest of them.
struct Slot {
  size_t number;
  /// The smallest dimension's size in the first key. Then the lesser and the greater of its sizes in the two.
  int64_t first;
  int64_t least;
  int64_t most;
  /// The most that a dimension exceeds the slot by.
  int64_t excess = 0;
  bool is_sequence = false;

  /// The largest dimension gets a power of two, as tables of positions mostly have.
  [[nodiscard]] int64_t limit(bool roomy) const {
    const int64_t needed = most + excess;
    const int64_t wanted = roomy ? std::max(2 * needed, is_sequence ? kLeastRoomOfSequence : 0) : needed;
    return static_cast<int64_t>(std::bit_ceil(static_cast<std::uint64_t>(wanted))) - excess;
  }
};

/// By how much their dimensions grow from `a` to `b`.
std::map<int64_t, Slot> find_slots(const ShapeKey& a, const ShapeKey& b) {
  std::map<int64_t, Slot> slots;
  for (size_t input = 0; input < a.shapes.size(); ++input) {
    for (size_t d = 0; d < a.shapes[input].size(); ++d) {
      const int64_t size = a.shapes[input][d];
      const int64_t growth = b.shapes[input][d] - size;
      if (growth == 0) continue;
      Slot& slot = slots.try_emplace(growth, Slot{slots.size(), size}).first->second;
      const int64_t largest = std::max(slot.first + slot.excess, size);
      slot.first = std::min(slot.first, size);
      slot.excess = largest - slot.first;
      slot.least = slot.first + std::min<int64_t>(growth, 0);
      slot.most = slot.first + std::max<int64_t>(growth, 0);
      slot.is_sequence = slot.is_sequence || d > 0;
    }
  }
  return slots;
}

bool have_same_ranks(const ShapeKey& a, const ShapeKey& b) {
  return std::ranges::equal(a.shapes, b.shapes, {}, &Shape::size, &Shape::size);
}

}  // namespace

std::optional<Shape> ShapeRange::slots_for(const ShapeKey& key) const {
  if (key.values != values) return std::nullopt;
  Shape slots(kMaxOpenSizes, 0);
  for (size_t input = 0; input < sizes.size(); ++input) {
    if (sizes[input].size() != key.shapes[input].size()) return std::nullopt;
    for (size_t d = 0; d < sizes[input].size(); ++d) {
      const Linear size = Linear::of(sizes[input][d]);
      const int64_t value = key.shapes[input][d] - size.constant;
      if (size.terms.empty()) {
        if (value != 0) return std::nullopt;
        continue;
      }
      const Expr& open = size.terms.front().atom;
      int64_t& slot = slots[open.arg(0).value().integer()];
      const auto [least, most] = Ranges().of(open);
      if (value < least || value > most || (slot != 0 && slot != value)) return std::nullopt;
      slot = value;
    }
  }
  return slots;
}

std::vector<ShapeRange> ranges_around(const ShapeKey& a, const ShapeKey& b) {
  if (a.values != b.values || !have_same_ranks(a, b)) return {};
  const std::map<int64_t, Slot> slots = find_slots(a, b);
  const auto is_ever_empty = [](const auto& entry) { return entry.second.least == 0; };
  if (slots.empty() || slots.size() > kMaxOpenSizes || std::ranges::any_of(slots, is_ever_empty)) return {};

  std::vector<ShapeRange> ranges;
  // A model may treat a size of 1 in a way of its own, and have a table that the roomy range would outgrow.
  for (const auto& [least, roomy] : {std::pair(1, true), {2, true}, {2, false}}) {
    ShapeRange range{.values = a.values};
    for (size_t input = 0; input < a.shapes.size(); ++input) {
      Sizes& sizes = range.sizes.emplace_back(sizes_of(a.shapes[input]));
      for (size_t d = 0; d < sizes.size(); ++d) {
        const auto found = slots.find(b.shapes[input][d] - a.shapes[input][d]);
        if (found == slots.end()) continue;
        const Slot& slot = found->second;
        const Expr open = open_size(slot.number, std::min<int64_t>(least, slot.least), slot.limit(roomy));
        sizes[d] = simplify(open + (a.shapes[input][d] - slot.first));
      }
    }
    ranges.push_back(std::move(range));
  }
  return ranges;
}

}  // namespace lw::engine
