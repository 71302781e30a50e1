#include "session/engine/used_room.h"
#include <algorithm>
#include <functional>

namespace lw::engine {
namespace {

constexpr double kMostOverLargestRun = 2.5;

bool covers(std::span<const int64_t> outer, std::span<const int64_t> inner) {
  return std::ranges::equal(outer, inner, std::greater_equal());
}

}  // namespace

double volume_of(std::span<const int64_t> open_sizes) {
  double volume = 1;
  for (const int64_t size : open_sizes) volume *= static_cast<double>(std::max<int64_t>(size, 1));
  return volume;
}

bool UsedRoom::add(std::span<const int64_t> open_sizes) {
  if (std::ranges::any_of(corners_, [&](const Shape& corner) { return covers(corner, open_sizes); }))
    return false;
  std::erase_if(corners_, [&](const Shape& corner) { return covers(open_sizes, corner); });
  Shape box = corners_.emplace_back(open_sizes.begin(), open_sizes.end());
  double largest = 0;
  double sum = 0;
  for (const Shape& corner : corners_) {
    std::ranges::transform(box, corner, box.begin(), std::ranges::max);
    largest = std::max(largest, volume_of(corner));
    sum += volume_of(corner);
  }
  // Each of the two is at least what has been touched.
  return std::min(sum, volume_of(box)) > kMostOverLargestRun * largest;
}

}  // namespace lw::engine
