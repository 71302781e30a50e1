#include "tools/autotune/techniques/pick_batch.h"

#include <algorithm>
#include <cmath>
#include <limits>
#include <utility>

namespace loopwright::autotune {
namespace {

/// The merit that remoteness is worth by the end of a batch.
constexpr double kMostCuriosity = 0.5;
/// Values that are this share of their range apart count as wholly different.
constexpr double kUnrelated = 0.25;

/// Counts the parameters in which two points differ, and close values in part.
class Distance {
 public:
  explicit Distance(const Space& space) {
    for (const Parameter& parameter : space.parameters()) {
      per_position_.push_back(1 / (kUnrelated * static_cast<double>(parameter.values.size())));
    }
  }

  double operator()(const Point& a, const Point& b) const {
    double sum = 0;
    for (std::size_t i = 0; i < a.size(); ++i) {
      sum += std::min(1.0, std::abs(static_cast<double>(a[i] - b[i])) * per_position_[i]);
    }
    return sum;
  }

 private:
  std::vector<double> per_position_;
};

struct Contender : Candidate {
  /// The distance to the nearest point that is known or picked.
  double remoteness = std::numeric_limits<double>::infinity();
};

}  // namespace

std::vector<Point> pick_batch(const Space& space, std::vector<Candidate> candidates,
                              const std::vector<Point>& known, std::size_t size) {
  std::vector<Contender> contenders;
  contenders.reserve(candidates.size());
  for (Candidate& candidate : candidates) contenders.push_back({std::move(candidate)});
  const Distance distance(space);
  const auto approach = [&](const Point& point) {
    for (Contender& c : contenders) c.remoteness = std::min(c.remoteness, distance(c.point, point));
  };
  for (const Point& point : known) approach(point);
  double remotest = std::numeric_limits<double>::min();
  for (const Contender& c : contenders) remotest = std::max(remotest, c.remoteness);

  std::vector<Point> batch;
  while (batch.size() < size && !contenders.empty()) {
    const double curiosity = kMostCuriosity * static_cast<double>(batch.size()) / static_cast<double>(size);
    const auto pick = std::ranges::max_element(
        contenders, {}, [&](const Contender& c) { return c.merit + curiosity * c.remoteness / remotest; });
    batch.push_back(std::move(pick->point));
    contenders.erase(pick);
    approach(batch.back());
  }
  return batch;
}

}  // namespace loopwright::autotune
