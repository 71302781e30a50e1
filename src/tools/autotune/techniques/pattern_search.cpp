#include <algorithm>
#include <array>

#include "tools/autotune/techniques/techniques.h"
#include "tools/autotune/techniques/walk.h"

namespace loopwright::autotune {
namespace {

constexpr std::array kDirections{1.0, -1.0};
/// A double can tell no finer steps apart.
constexpr double kFinestStep = 1e-16;

/// Hooke and Jeeves: probe each axis both ways, repeat a move that paid, and halve the step if none did.
Probes follow_pattern(LocalSearchSpace& space, Point origin) {
  Vertex base{space.place_of(origin)};
  base.score = co_yield origin;
  Vertex explorer = base;
  bool leapt = false;
  for (double step = 0.3 + 0.3 * space.uniform(); step > kFinestStep;) {
    bool probed = false;
    for (std::size_t axis = 0; axis < base.place.size(); ++axis) {
      for (const double direction : kDirections) {
        Vertex probe = explorer;
        probe.place[axis] = std::clamp(probe.place[axis] + direction * step, 0.0, 1.0);
        const Point point = space.point_at(probe.place);
        if (point == space.point_at(explorer.place)) continue;
        probed = true;
        probe.score = co_yield point;
        if (probe.score < explorer.score) {
          explorer.place = space.place_of(point);
          explorer.score = probe.score;
          break;
        }
      }
    }
    if (explorer.score < base.score) {
      const Place leap = along(base.place, explorer.place, 2);
      base = explorer;
      explorer.place = leap;
      explorer.score = co_yield space.point_at(leap);
      leapt = true;
    } else if (leapt) {
      explorer = base;
      leapt = false;
    } else if (probed) {
      step /= 2;
    } else {
      co_return;
    }
  }
}

}  // namespace

std::unique_ptr<Technique> pattern_search() { return restarting(follow_pattern); }

}  // namespace loopwright::autotune
