#pragma once

#include <cstdint>
#include <optional>

#include "support/space/api.h"

namespace lw::space {

/// Holds any sum or product of two 64-bit integers.
__extension__ using Wide = __int128;

/// `first`, `first + step`, ...: `size` integers in all.
struct Progression {
  std::int64_t first = 0;
  std::int64_t step = 1;
  std::int64_t size = 0;

  [[nodiscard]] std::int64_t operator[](std::int64_t index) const {
    return static_cast<std::int64_t>(first + (Wide{index} * step));
  }
  [[nodiscard]] std::int64_t last() const { return (*this)[size - 1]; }
  [[nodiscard]] std::optional<std::int64_t> index_of(std::int64_t number) const {
    const Wide offset = Wide{number} - first;
    if (offset % step != 0 || offset / step < 0 || offset / step >= size) return std::nullopt;
    return static_cast<std::int64_t>(offset / step);
  }

  friend bool operator==(const Progression&, const Progression&) = default;
};

}  // namespace lw::space

namespace loopwright::autotune {

/// What building a space may know of a range beyond its values.
struct RangeAccess {
  /// Nothing unless it is an interval of integers.
  static const std::optional<lw::space::Progression>& progression(const Range& range);
  /// Nothing unless all its values are integers.
  static std::optional<std::int64_t> least_integer(const Range& range);
};

}  // namespace loopwright::autotune
