#include "compiler/ir/cases.h"
#include <algorithm>
#include "compiler/ir/traverse.h"

namespace lw::inline ir {
namespace {

// Selects may share their sides, so that their paths are too many to list.
constexpr size_t kMostCases = 32;

bool compares_indices(const Expr& test, const Ranges& ranges) {
  return test.op() >= Op::Eq && test.op() <= Op::Le && test.arg(0).type() == DType::I64 &&
         !contains(test, Op::Load) && !contains(test, Op::CheckIndex) &&
         std::ranges::all_of(test.args(), [&](const Expr& side) { return ranges.of(side).is_bounded(); });
}

bool is_made_of_linear_tests(const Expr& condition, Symbol variable, const Ranges& ranges) {
  const Op op = condition.op();
  if (op != Op::And && op != Op::Or && op != Op::Not) return is_linear_test(condition, variable, ranges);
  return std::ranges::all_of(
      condition.args(), [&](const Expr& part) { return is_made_of_linear_tests(part, variable, ranges); });
}

}  // namespace

Expr with_inequalities(const Expr& value, const Ranges& ranges) {
  return rewrite(value, [&](const Expr& test) {
    if ((test.op() != Op::Eq && test.op() != Op::Ne) || !compares_indices(test, ranges)) return test;
    const Expr& a = test.arg(0);
    const Expr& b = test.arg(1);
    const Interval difference = ranges.of(a - b);
    const bool is_equality = test.op() == Op::Eq;
    if (difference.lo >= 0) return is_equality ? a <= b : b < a;
    if (difference.hi <= 0) return is_equality ? b <= a : a < b;
    return is_equality ? a <= b && b <= a : a < b || b < a;
  });
}

bool is_linear_test(const Expr& test, Symbol variable, const Ranges& ranges) {
  return compares_indices(test, ranges) && Linear::of(test.arg(0) - test.arg(1)).slope(variable).has_value();
}

std::vector<Case> cases_of(const Expr& value, Symbol variable, const Ranges& ranges) {
  std::vector<Case> cases{{{}, value}};
  for (size_t next = 0; next < cases.size() && cases.size() < kMostCases;) {
    const Expr choice = cases[next].value;
    if (choice.op() != Op::Select || !is_made_of_linear_tests(choice.arg(0), variable, ranges)) {
      ++next;
      continue;
    }
    Case other{cases[next].conditions, choice.arg(2)};
    other.conditions.push_back(!choice.arg(0));
    cases[next].conditions.push_back(choice.arg(0));
    cases[next].value = choice.arg(1);
    cases.push_back(std::move(other));
  }
  return cases;
}

}  // namespace lw::inline ir
