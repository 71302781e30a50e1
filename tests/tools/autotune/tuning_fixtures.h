#pragma once

#include <gmock/gmock.h>

#include <functional>
#include <set>
#include <string>
#include <utility>

#include "loopwright/autotune/tuner.h"
#include "loopwright/error.h"

namespace loopwright::autotune::fixtures {

inline Space grid(std::int64_t width, std::int64_t height) {
  return Space({{"X", Range::interval(1, width)}, {"Y", Range::interval(1, height)}});
}

/// Least, and 0, at X = 7 and Y = 3.
inline Outcome bowl(const Configuration& configuration) {
  const double x = configuration["X"].number() - 7;
  const double y = configuration["Y"].number() - 3;
  return x * x + y * y;
}

inline TunerOptions with(const std::string& technique, std::uint64_t seed = 0) {
  return {.technique = make_technique(technique), .seed = seed};
}

inline std::vector<Point> points_of(const History& history) {
  std::vector<Point> points;
  points.reserve(history.evaluations.size());
  for (const Evaluation& evaluation : history.evaluations) points.push_back(evaluation.configuration.point());
  return points;
}

inline std::size_t distinct_points(const History& history) {
  const std::vector<Point> points = points_of(history);
  return std::set(points.begin(), points.end()).size();
}

/// The message of the Error that `action` throws.
inline std::string refusal_of(const std::function<void()>& action) {
  try {
    action();
  } catch (const Error& error) {
    return error.what();
  }
  return "no error";
}

/// Always proposes the same point.
class Stubborn final : public Technique {
 public:
  explicit Stubborn(Point point) : point_(std::move(point)) {}

  void start(const History&, std::uint64_t) override {}
  Point propose() override {
    ++proposals;
    return point_;
  }
  void report(const Point&, const Outcome&) override { ++reports; }

  int proposals = 0;
  int reports = 0;

 private:
  Point point_;
};

}  // namespace loopwright::autotune::fixtures
