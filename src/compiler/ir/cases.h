#pragma once

#include "compiler/ir/ranges.h"

namespace lw::inline ir {

/// Writes each equality of indices as `<` or `<=`, which can cut or bound a loop.
///
///   t == 0 || i != 5  =>  t <= 0 || (i < 5 || 5 < i)
Expr with_inequalities(const Expr& value, const Ranges& ranges);

/// Whether a comparison is of bounded indices, and changes at most once as a variable grows.
bool is_linear_test(const Expr& test, Symbol variable, const Ranges& ranges);

/// A part of a stage's points, in which its value has one form.
struct Case {
  std::vector<Expr> conditions;
  Expr value;
};

/// Takes a value's outermost selects apart, as far as their conditions are made of such comparisons.
std::vector<Case> cases_of(const Expr& value, Symbol variable, const Ranges& ranges);

}  // namespace lw::inline ir
