#include "support/space/clues.h"

#include <algorithm>

#include "support/space/progression.h"

namespace lw::space {
namespace {

using Kind = Expression::Kind;
using Relation = Clue::Relation;

Expression product(Expression a, Expression b) {
  return {.kind = Kind::Multiply, .operands = {std::move(a), std::move(b)}};
}

bool is_zero(const Expression& expression) {
  return expression.kind == Kind::Literal && expression.literal == 0;
}

void collect_factors(const Expression& expression, std::vector<const Expression*>& factors) {
  if (expression.kind != Kind::Multiply) {
    factors.push_back(&expression);
    return;
  }
  for (const Expression& operand : expression.operands) collect_factors(operand, factors);
}

class ClueFinder {
 public:
  ClueFinder(const std::vector<Parameter>& parameters, size_t unknown, const std::vector<bool>& is_known)
      : parameters_(parameters), unknown_(parameters[unknown].name), is_known_(is_known) {}

  std::vector<Clue> find(const Expression& condition) && {
    const std::vector<Expression>& sides = condition.operands;
    switch (condition.kind) {
      case Kind::Not: vanishes(sides[0]); break;
      case Kind::Equal:
        equals(sides[0], sides[1]);
        equals(sides[1], sides[0]);
        break;
      case Kind::Less:
      case Kind::LessEqual: at_most(sides[0], sides[1]); break;
      case Kind::Greater:
      case Kind::GreaterEqual: at_most(sides[1], sides[0]); break;
      default: break;
    }
    return std::move(clues_);
  }

 private:
  void equals(const Expression& a, const Expression& b) {
    if (is_zero(b)) vanishes(a);
    add(a, Relation::Divides, b);
    at_most(a, b);
  }

  void at_most(const Expression& low, const Expression& high) {
    add(low, Relation::AtMost, high);
    add(high, Relation::AtLeast, low);
  }

  void vanishes(const Expression& remainder) {
    if (remainder.kind != Kind::Modulo) return;
    if (is_unknown(remainder.operands[0]))
      add(remainder.operands[0], Relation::IsMultipleOf, remainder.operands[1]);
    divides(remainder.operands[1], remainder.operands[0]);
  }

  void divides(const Expression& divisor, const Expression& dividend) {
    add(divisor, Relation::Divides, dividend);
    // What divides N / A makes that a whole number, so its product with A divides N.
    if (dividend.kind == Kind::Divide && is_integer(dividend.operands[0])) {
      add(product(divisor, dividend.operands[1]), Relation::Divides, dividend.operands[0], true);
    }
  }

  /// Makes a clue if `side` is a product of integers with the unknown among them, and `other` is known.
  void add(const Expression& side, Relation relation, const Expression& other, bool is_rounded = false) {
    if (!is_integer(side) || !is_known(other)) return;
    std::vector<const Expression*> factors;
    collect_factors(side, factors);
    const auto unknown =
        std::ranges::find_if(factors, [&](const Expression* factor) { return is_unknown(*factor); });
    if (unknown == factors.end()) return;
    factors.erase(unknown);

    Clue clue{.relation = relation, .factor = {.literal = 1}, .other = other, .is_rounded = is_rounded};
    for (const Expression* factor : factors) {
      if (is_known(*factor)) {
        clue.factor = product(std::move(clue.factor), *factor);
      } else if (relation == Relation::Divides || (relation == Relation::AtMost && is_positive(*factor))) {
        clue.is_partial = true;
      } else {
        return;
      }
    }
    clues_.push_back(std::move(clue));
  }

  [[nodiscard]] size_t index_of(const std::string& name) const {
    return std::ranges::find(parameters_, name, &Parameter::name) - parameters_.begin();
  }

  [[nodiscard]] std::optional<std::int64_t> least_value_of(const Expression& name) const {
    return RangeAccess::least_integer(parameters_[index_of(name.name)].values);
  }

  [[nodiscard]] bool is_unknown(const Expression& expression) const {
    return expression.kind == Kind::Name && expression.name == unknown_;
  }

  [[nodiscard]] bool is_known(const Expression& expression) const {
    return std::ranges::all_of(names_in(expression),
                               [&](const std::string& name) { return is_known_[index_of(name)]; });
  }

  [[nodiscard]] bool is_positive(const Expression& expression) const {
    return expression.kind == Kind::Name && least_value_of(expression).value_or(0) > 0;
  }

  [[nodiscard]] bool is_integer(const Expression& expression) const {
    switch (expression.kind) {
      case Kind::Literal: return std::holds_alternative<std::int64_t>(expression.literal.variant());
      case Kind::Name: return least_value_of(expression).has_value();
      case Kind::Power:
        return is_integer(expression.operands[0]) && is_integer(expression.operands[1]) &&
               (expression.operands[1].kind == Kind::Literal ? expression.operands[1].literal.integer() >= 0
                                                             : is_positive(expression.operands[1]));
      case Kind::Negate:
      case Kind::Add:
      case Kind::Subtract:
      case Kind::Multiply:
      case Kind::FloorDivide:
      case Kind::Modulo:
        return std::ranges::all_of(expression.operands,
                                   [&](const Expression& part) { return is_integer(part); });
      default: return false;
    }
  }

  const std::vector<Parameter>& parameters_;
  const std::string& unknown_;
  const std::vector<bool>& is_known_;
  std::vector<Clue> clues_;
};

}  // namespace

std::vector<Clue> clues_in(const Condition& condition, const std::vector<Parameter>& parameters,
                           size_t unknown, const std::vector<bool>& is_known) {
  if (!condition.expression) return {};
  return ClueFinder(parameters, unknown, is_known).find(*condition.expression);
}

}  // namespace lw::space
