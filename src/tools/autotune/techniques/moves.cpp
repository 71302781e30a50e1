#include "tools/autotune/techniques/moves.h"

#include <algorithm>
#include <cmath>
#include <utility>

namespace loopwright::autotune {

Moves::Moves(Space space, std::uint64_t seed) : space_(std::move(space)), random_(seed) {
  for (std::size_t i = 0; i < space_.parameters().size(); ++i) {
    if (space_.parameters()[i].values.size() > 1) free_.push_back(i);
  }
}

std::int64_t Moves::other_position(std::int64_t position, std::int64_t size) {
  const bool up = position == 0 || (position < size - 1 && chance(0.5));
  const std::int64_t room = up ? size - 1 - position : position;
  // Each order of magnitude is as likely as the next, which suits short and long ranges alike.
  const auto distance = static_cast<std::int64_t>(std::pow(static_cast<double>(room + 1), uniform()));
  return position + (up ? 1 : -1) * std::min(distance, room);
}

Point Moves::mutate(const Point& point) {
  if (free_.empty()) return point;
  const std::size_t parameter = free_[below(free_.size())];
  Point wanted = point;
  wanted[parameter] = other_position(point[parameter], space_.parameters()[parameter].values.size());
  if (space_.contains(wanted)) return wanted;

  // Where valid values are sparse, as divisors are, the cube finds one.
  std::vector<double> coordinates = space_.coordinates_of(point);
  coordinates[parameter] = 1 - uniform();
  if (const std::int64_t valid = space_.at_coordinates(coordinates)[parameter]; valid != point[parameter]) {
    wanted[parameter] = valid;
  }
  return space_.contains(wanted) ? wanted : space_.nearest(wanted, parameter);
}

}  // namespace loopwright::autotune
