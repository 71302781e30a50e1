#pragma once

#include <string>
#include <vector>

#include "autotune/space.h"
#include "ir/traverse.h"
#include "schedule/step.h"

namespace lw {

/// A schedule with holes. The holes are the parameters of `space`, and variables in the steps' numbers.
struct Sketch {
  struct Line {
    Step step;
    /// The step is taken only where this condition on the holes is true.
    Expr when = boolean(true);
  };

  std::vector<Line> lines;
  autotune::Space space;

  [[nodiscard]] Schedule fill(const autotune::Configuration& holes) const;
};

/// The step with its numbers simplified, after the holes that have values are replaced.
Step fill_holes(Step step, const Substitution& values);

/// The holes with their values and constraints, then the steps.
std::string to_text(const Sketch& sketch);

}  // namespace lw
