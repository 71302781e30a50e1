#include "compiler/schedule/sketch.h"

#include <fmt/format.h>

#include <algorithm>

#include "compiler/ir/apply.h"
#include "compiler/ir/printer.h"
#include "compiler/ir/simplify.h"

namespace lw::inline schedule {
namespace {

template <typename Value>
struct HoleFiller {
  /// Gives what stands for a number.
  Value value_of;

  void operator()(auto&&... parts) const { (fill(parts), ...); }

  void fill(Expr& number) const {
    if (number.op() != Op::Const) number = value_of(number);
  }
  void fill(std::vector<Expr>& numbers) const {
    for (Expr& number : numbers) fill(number);
  }
  static void fill(const auto& /*word or name*/) {}
};

template <typename Value>
void fill_numbers(Step& step, Value value_of) {
  const HoleFiller<Value> filler{value_of};
  std::visit([&](auto& kind) { kind.syntax(filler); }, step);
}

}  // namespace

Step fill_holes(Step step, const Substitution& values) {
  fill_numbers(step, [&](const Expr& number) { return simplify(substitute(number, values)); });
  return step;
}

Scalar value_at(const Expr& expr, const std::vector<Symbol>& holes, std::span<const autotune::Value> values) {
  // Far quicker than substituting and simplifying, which matters for a million combinations.
  const auto operand = [&](size_t position) { return value_at(expr.arg(position), holes, values); };
  switch (expr.op()) {
    case Op::Const: return expr.value();
    case Op::Var:
      return Scalar::from_integer(DType::I64,
                                  values[std::ranges::find(holes, expr.name()) - holes.begin()].integer());
    case Op::Cast: return operand(0).cast(expr.type());
    case Op::Select: return operand(operand(0).integer() != 0 ? 1 : 2);
    default: return apply_to_operands(expr, operand);
  }
}

autotune::Parameter make_hole(Symbol name, const std::vector<int64_t>& values) {
  return {name.str(), autotune::Range::set({values.begin(), values.end()})};
}

autotune::Constraint make_constraint(const Expr& condition, const std::vector<Symbol>& holes) {
  std::vector<std::string> names(holes.size());
  std::ranges::transform(holes, names.begin(), &Symbol::str);
  return {to_text(condition), std::move(names), [=](std::span<const autotune::Value> values) {
            return value_at(condition, holes, values).integer() != 0;
          }};
}

std::vector<int64_t> Sketch::values_at(const autotune::Point& point) const {
  std::vector<int64_t> values(point.size());
  std::ranges::transform(space.configuration(point).values(), values.begin(), &autotune::Value::integer);
  return values;
}

std::optional<autotune::Point> Sketch::point_with(const std::vector<int64_t>& values) const {
  return space.find(std::vector<autotune::Value>(values.begin(), values.end()));
}

Schedule Sketch::fill(const autotune::Point& point) const {
  const std::vector<autotune::Value> values = space.configuration(point).values();
  std::vector<Symbol> holes;
  holes.reserve(values.size());
  for (const autotune::Parameter& hole : space.parameters()) holes.emplace_back(hole.name);
  const auto value_of = [&](const Expr& number) { return Expr(value_at(number, holes, values)); };
  Schedule schedule;
  schedule.reserve(lines.size());
  for (const auto& [step, when] : lines) {
    if (value_at(when, holes, values).integer() != 0) fill_numbers(schedule.emplace_back(step), value_of);
  }
  return schedule;
}

std::string to_text(const Sketch& sketch) {
  std::string text;
  for (const autotune::Parameter& hole : sketch.space.parameters()) {
    std::vector<int64_t> values(hole.values.size());
    for (int64_t i = 0; i < hole.values.size(); ++i) values[i] = hole.values[i].integer();
    text += fmt::format("hole {} in {{{}}}\n", hole.name, fmt::join(values, ", "));
  }
  for (const autotune::Constraint& constraint : sketch.space.constraints()) {
    text += fmt::format("where {}\n", constraint.text);
  }
  for (const auto& [step, when] : sketch.lines) {
    text += to_text(step) + (when == boolean(true) ? "" : " when " + to_text(when)) + "\n";
  }
  return text;
}

}  // namespace lw::inline schedule
