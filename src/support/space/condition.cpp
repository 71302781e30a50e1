#include "support/space/condition.h"

#include <algorithm>
#include <set>

#include "support/base/error.h"

namespace lw::space {
namespace {

void collect_terms(Expression expression, std::vector<Expression>& terms) {
  if (expression.kind != Expression::Kind::And) {
    terms.push_back(std::move(expression));
    return;
  }
  for (Expression& operand : expression.operands) collect_terms(std::move(operand), terms);
}

/// Whether it has a power, a call or a subscript, which may fail for values that an earlier term rules out.
bool may_need_guard(const Expression& expression) {
  const bool is_plain = expression.kind <= Expression::Kind::Or && expression.kind != Expression::Kind::Power;
  return is_plain ? std::ranges::any_of(expression.operands, may_need_guard) : !names_in(expression).empty();
}

std::vector<size_t> indices_of(const std::vector<std::string>& names,
                               const std::vector<Parameter>& parameters, const Constraint& user) {
  std::vector<size_t> indices;
  indices.reserve(names.size());
  for (const std::string& name : names) {
    const auto found = std::ranges::find(parameters, name, &Parameter::name);
    if (found == parameters.end()) {
      lw::fail("the constraint '{}' names '{}', which is not a parameter", user.text, name);
    }
    indices.push_back(found - parameters.begin());
  }
  return indices;
}

}  // namespace

std::vector<Condition> conditions_of(const std::vector<Parameter>& parameters,
                                     const std::vector<Constraint>& constraints) {
  std::vector<Condition> conditions;
  for (const Constraint& constraint : constraints) {
    if (constraint.holds) {
      conditions.push_back({&constraint, {}, indices_of(constraint.parameters, parameters, constraint)});
      continue;
    }
    std::vector<Expression> terms;
    collect_terms(parse_expression(constraint.text), terms);
    std::set<size_t> so_far;
    for (Expression& term : terms) {
      std::vector<size_t> indices = indices_of(names_in(term), parameters, constraint);
      so_far.insert(indices.begin(), indices.end());
      if (may_need_guard(term)) indices.assign(so_far.begin(), so_far.end());
      conditions.push_back({&constraint, std::move(term), std::move(indices)});
    }
  }
  return conditions;
}

void fail_as_empty(const Condition& culprit) {
  lw::fail("the space is empty: no configuration meets the constraint '{}'", culprit.source->text);
}

}  // namespace lw::space
