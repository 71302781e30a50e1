#pragma once

#include <optional>

#include "session/engine/shape_cache.h"

namespace lw::engine {

/// Shapes of a model's inputs in which some dimensions are open: each is the size in a slot, plus a constant.
struct ShapeRange {
  /// For each input.
  std::vector<Sizes> sizes;
  /// As in ShapeKey.
  std::string values;

  /// The values of the slots, if the key lies in the range.
  [[nodiscard]] std::optional<Shape> slots_for(const ShapeKey& key) const;

  friend bool operator==(const ShapeRange&, const ShapeRange&) = default;
};

/// Ranges that hold both keys, the widest first. Dimensions that differ between the two are open, and share a
/// slot if they differ by as much, as a cache and its mask do.
std::vector<ShapeRange> ranges_around(const ShapeKey& a, const ShapeKey& b);

}  // namespace lw::engine
