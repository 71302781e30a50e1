#pragma once

#include <cstddef>
#include <random>
#include <vector>

#include "loopwright/autotune/space.h"

namespace loopwright::autotune {

/// Random choices in a space.
class Moves {
 public:
  Moves(Space space, std::uint64_t seed);

  /// The parameters that have more than one value.
  [[nodiscard]] const std::vector<std::size_t>& free_parameters() const { return free_; }

  std::mt19937_64& random() { return random_; }
  /// In [0, 1).
  double uniform() { return std::uniform_real_distribution<double>()(random_); }
  bool chance(double probability) { return uniform() < probability; }
  std::size_t below(std::size_t count) { return random_() % count; }

  Point sample() { return space_.sample(random_); }
  /// Changes one parameter, by a little or a lot, and others only if a constraint demands it. The result is
  /// valid, and now and then is `point` itself.
  Point mutate(const Point& point);

 private:
  std::int64_t other_position(std::int64_t position, std::int64_t size);

  Space space_;
  std::vector<std::size_t> free_;
  std::mt19937_64 random_;
};

}  // namespace loopwright::autotune
