#include "tools/autotune/techniques/point_features.h"

#include <algorithm>
#include <bit>

namespace loopwright::autotune {
namespace {

constexpr std::size_t kMostPairs = 16;

/// Anything but an integer counts as 0, since a set may mix types.
std::int64_t integer_in(const Value& value) {
  const auto* integer = std::get_if<std::int64_t>(&value.variant());
  return integer != nullptr ? *integer : 0;
}

}  // namespace

PointFeatures::PointFeatures(Space space, Moves& moves)
    : space_(std::move(space)), free_(moves.free_parameters()) {
  for (const std::size_t parameter : free_) {
    const Range& range = space_.parameters()[parameter].values;
    if (range.size() > 2 && integer_in(range[range.size() - 1]) != integer_in(range[0])) {
      sizes_.push_back(parameter);
    }
  }
  for (std::size_t a = 0; a < sizes_.size(); ++a) {
    for (std::size_t b = 0; b < a; ++b) pairs_.emplace_back(a, b);
  }
  std::ranges::shuffle(pairs_, moves.random());
  pairs_.resize(std::min(pairs_.size(), kMostPairs));
}

lw::trees::FeatureRows PointFeatures::of(const std::vector<Point>& points) const {
  lw::trees::FeatureRows rows{free_.size() + 2 * sizes_.size() + pairs_.size()};
  rows.values.reserve(rows.width * points.size());
  const auto add = [&](auto feature) { rows.values.push_back(static_cast<float>(feature)); };
  std::vector<double> sizes(sizes_.size());
  for (const Point& point : points) {
    for (const std::size_t parameter : free_) add(point[parameter]);
    for (std::size_t i = 0; i < sizes_.size(); ++i) {
      const std::int64_t size = integer_in(space_.parameters()[sizes_[i]].values[point[sizes_[i]]]);
      sizes[i] = static_cast<double>(size);
      add(std::countr_zero(static_cast<std::uint64_t>(size)));
      add(std::has_single_bit(static_cast<std::uint64_t>(size)));
    }
    for (const auto& [a, b] : pairs_) add(sizes[a] * sizes[b]);
  }
  return rows;
}

}  // namespace loopwright::autotune
