#pragma once

#include <optional>
#include <vector>

#include "support/space/api.h"
#include "support/space/expression/syntax.h"

namespace lw::space {

/// A predicate, or one of the terms that an expression joins with `and`.
struct Condition {
  const Constraint* source = nullptr;
  /// Nothing for a predicate.
  std::optional<Expression> expression;
  /// Those that must be known to test it, as indices among the space's; for a predicate, its arguments.
  std::vector<size_t> parameters;
};

/// Refuses bad syntax and unknown names. The result points into `constraints`.
std::vector<Condition> conditions_of(const std::vector<Parameter>& parameters,
                                     const std::vector<Constraint>& constraints);

[[noreturn]] void fail_as_empty(const Condition& culprit);

}  // namespace lw::space
