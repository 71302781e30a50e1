#pragma once

#include <optional>
#include <random>
#include <vector>

#include "compiler/rules/derive.h"
#include "tuner/measure/measurer.h"

namespace lw::search {

/// Every schedule that the search can reach for a task: the sketches of all its variants.
class TaskSpace {
 public:
  struct Point {
    size_t sketch = 0;
    autotune::Point holes;

    friend auto operator<=>(const Point&, const Point&) = default;
  };

  /// Takes the sketches of each variant. Its first gives its default schedule.
  explicit TaskSpace(std::vector<std::vector<rules::DerivedSketch>> sketches_by_variant);

  [[nodiscard]] size_t sketches() const { return sketches_.size(); }
  [[nodiscard]] const autotune::Space& holes_of(size_t sketch) const {
    return sketches_[sketch].sketch.space;
  }
  [[nodiscard]] const std::vector<std::string>& rules_of(size_t sketch) const {
    return sketches_[sketch].rules;
  }
  /// One for each hole, also of a template.
  [[nodiscard]] const std::vector<rules::HoleRole>& roles_of(size_t sketch) const {
    return sketches_[sketch].roles;
  }
  [[nodiscard]] const Sketch& sketch(size_t sketch) const { return sketches_[sketch].sketch; }
  [[nodiscard]] double estimated_cycles(size_t sketch) const { return sketches_[sketch].estimated_cycles; }
  [[nodiscard]] size_t variant_of(size_t sketch) const { return variants_[sketch]; }
  [[nodiscard]] size_t first_sketch_of(size_t variant) const;

  /// Uniform within a random sketch, so that a huge sketch does not crowd out a small one.
  [[nodiscard]] Point sample(std::mt19937_64& random) const;
  [[nodiscard]] Point suggested(size_t sketch) const { return {sketch, sketches_[sketch].suggested}; }

  [[nodiscard]] measure::Candidate candidate_at(const Point& point) const;
  [[nodiscard]] std::vector<int64_t> values_at(const Point& point) const {
    return sketches_[point.sketch].sketch.values_at(point.holes);
  }
  /// The point with these values that gives this candidate, if the sketches still have one.
  [[nodiscard]] std::optional<Point> locate(const measure::Candidate& candidate,
                                            const std::vector<int64_t>& values) const;

 private:
  std::vector<rules::DerivedSketch> sketches_;
  /// For each sketch.
  std::vector<size_t> variants_;
};

}  // namespace lw::search
