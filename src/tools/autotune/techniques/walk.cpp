#include "tools/autotune/techniques/walk.h"

#include <algorithm>
#include <limits>

namespace loopwright::autotune {
namespace {

class Restarting final : public Technique {
 public:
  explicit Restarting(Descent descent) : descent_(descent) {}

  void start(const History& history, std::uint64_t seed) override {
    history_ = &history;
    probes_.reset();
    search_space_ = std::make_unique<LocalSearchSpace>(history.space, seed);
  }

  Point propose() override {
    while (true) {
      if (probes_) {
        if (std::optional<Point> point = probes_->next()) return std::move(*point);
      }
      const Evaluation* best = history_->best();
      const bool from_best = best != nullptr && (!probes_ || search_space_->chance(0.5));
      probes_ = std::make_unique<Probes>(
          descent_(*search_space_, from_best ? best->configuration.point() : search_space_->sample()));
    }
  }

  void report(const Point&, const Outcome& outcome) override {
    if (probes_) probes_->answer(score_of(outcome));
  }

 private:
  Descent descent_;
  const History* history_ = nullptr;
  std::unique_ptr<LocalSearchSpace> search_space_;
  std::unique_ptr<Probes> probes_;
};

}  // namespace

Cost score_of(const Outcome& outcome) {
  return outcome.valid() ? outcome.cost : Cost{std::numeric_limits<double>::infinity()};
}

std::optional<Point> Probes::next() {
  if (!handle_.done()) handle_.resume();
  if (handle_.done()) return {};
  return handle_.promise().point;
}

Point LocalSearchSpace::point_at(const Place& place) const {
  std::vector<double> coordinates(space_.parameters().size(), 1.0);
  for (std::size_t axis = 0; axis < place.size(); ++axis) coordinates[free_parameters()[axis]] = place[axis];
  return space_.at_coordinates(coordinates);
}

Place LocalSearchSpace::place_of(const Point& point) const {
  const std::vector<double> coordinates = space_.coordinates_of(point);
  Place place;
  for (const std::size_t parameter : free_parameters()) place.push_back(coordinates[parameter]);
  return place;
}

std::vector<Vertex> LocalSearchSpace::simplex_at(const Point& origin) {
  std::vector<Vertex> simplex(free_parameters().size() + 1, {place_of(origin)});
  for (std::size_t axis = 0; axis + 1 < simplex.size(); ++axis) {
    // Long enough to reach the other value of a flag.
    const double edge = 0.25 + 0.25 * uniform();
    double& coordinate = simplex[axis + 1].place[axis];
    coordinate += coordinate + edge > 1 || (coordinate > edge && chance(0.5)) ? -edge : edge;
  }
  return simplex;
}

Place along(const Place& from, const Place& to, double factor) {
  Place place(from.size());
  for (std::size_t axis = 0; axis < place.size(); ++axis) {
    place[axis] = std::clamp(from[axis] + factor * (to[axis] - from[axis]), 0.0, 1.0);
  }
  return place;
}

bool Stagnation::goes_on(const Cost& score) {
  if (best_.empty() || score < best_) {
    best_ = score;
    rounds_ = 0;
  }
  return ++rounds_ <= patience_;
}

std::unique_ptr<Technique> restarting(Descent descent) { return std::make_unique<Restarting>(descent); }

}  // namespace loopwright::autotune
