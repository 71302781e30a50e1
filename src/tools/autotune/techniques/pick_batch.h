#pragma once

#include <cstddef>
#include <vector>

#include "loopwright/autotune/space.h"

namespace loopwright::autotune {

struct Candidate {
  Point point;
  /// As a model predicts it: from about 0 for the worst to 1 for the best.
  double merit = 0;
};

/// Picks up to `size` candidates. The first is the one of most merit. Each later one is rewarded more for its
/// distance from `known` and from earlier picks, since trees cannot say where they are only guessing.
std::vector<Point> pick_batch(const Space& space, std::vector<Candidate> candidates,
                              const std::vector<Point>& known, std::size_t size);

}  // namespace loopwright::autotune
