#pragma once

#include <optional>
#include <vector>

#include "autotune/expression/syntax.h"
#include "loopwright/autotune/space.h"

namespace loopwright::autotune {

/// A predicate, or one of the terms that an expression joins with `and`.
struct Condition {
  const Constraint* source = nullptr;
  /// Nothing for a predicate.
  std::optional<Expression> expression;
  /// Indices among the space's parameters; for a predicate, in the order of its arguments.
  std::vector<size_t> parameters;
};

/// Refuses bad syntax and unknown names. The result points into `constraints`.
std::vector<Condition> conditions_of(const std::vector<Parameter>& parameters,
                                     const std::vector<Constraint>& constraints);

[[noreturn]] void fail_as_empty(const Condition& culprit);

}  // namespace loopwright::autotune
