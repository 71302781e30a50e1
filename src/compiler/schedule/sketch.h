#pragma once

#include <string>
#include <vector>

#include "compiler/ir/traverse.h"
#include "compiler/schedule/step.h"
#include "loopwright/autotune/space.h"

namespace lw::inline schedule {

namespace autotune = loopwright::autotune;

/// A schedule with holes. The holes are the parameters of `space`, and variables in the steps' numbers.
struct Sketch {
  struct Line {
    Step step;
    /// The step is taken only where this condition on the holes is true.
    Expr when = boolean(true);
  };

  std::vector<Line> lines;
  autotune::Space space;

  [[nodiscard]] Schedule fill(const autotune::Point& point) const;
  /// The holes' values, which outlast changes to their ranges as a point does not.
  [[nodiscard]] std::vector<int64_t> values_at(const autotune::Point& point) const;
  /// Nothing if they are not the values of a valid point.
  [[nodiscard]] std::optional<autotune::Point> point_with(const std::vector<int64_t>& values) const;
};

autotune::Parameter make_hole(Symbol name, const std::vector<int64_t>& values);

/// `condition` is made of constants and the variables `holes`.
autotune::Constraint make_constraint(const Expr& condition, const std::vector<Symbol>& holes);

/// The value of an expression of constants and holes.
Scalar value_at(const Expr& expr, const std::vector<Symbol>& holes, std::span<const autotune::Value> values);

/// The step with its numbers simplified, after the holes that have values are replaced.
Step fill_holes(Step step, const Substitution& values);

/// The holes with their values and constraints, then the steps.
std::string to_text(const Sketch& sketch);

}  // namespace lw::inline schedule
