#include "tools/autotune/problem/configuration_space.h"

#include <array>
#include <cmath>

#include "support/space/expression/formula.h"

namespace loopwright::autotune {
namespace {

using std::int64_t;

bool is_call(const lw::space::Expression& expression, std::string_view function) {
  return expression.kind == lw::space::Expression::Kind::Call && expression.name == function;
}

/// A range(), or the list of one, is not stored, so it may be longer than any list.
std::optional<Range> as_interval(const lw::space::Expression& expression) {
  if (is_call(expression, "list")) return as_interval(expression.operands[0]);
  if (!is_call(expression, "range")) return std::nullopt;
  const auto integer = [](const lw::space::Expression& part) {
    const std::optional<Value> value = lw::space::Formula(part, {}).value({});
    if (!value) lw::fail("it divides by zero");
    return value->integer();
  };
  const auto item = [&](int index) {
    return integer(
        {.kind = lw::space::Expression::Kind::Subscript, .operands = {expression, {.literal = index}}});
  };
  if (!lw::space::Formula(expression, {}).holds({})) return std::nullopt;
  return Range::interval(item(0), item(-1),
                         expression.operands.size() == 3 ? integer(expression.operands[2]) : 1);
}

std::vector<Value> listed_values(const lw::space::Expression& expression) {
  // Authors of JSON write its booleans inside strings too.
  const std::array<std::string, 2> names{"true", "false"};
  const std::array<Value, 2> values{true, false};
  return lw::space::Formula(expression, names).items(values);
}

Value with_type(const Value& value, std::string_view type) {
  const bool is_text = std::holds_alternative<std::string>(value.variant());
  if (type == "string") return value.text();
  if (!is_text && std::isfinite(value.number())) {
    const double real = value.number();
    if (type == "float") return real;
    if (type == "bool" && (real == 0 || real == 1)) return value;
    if (type == "int" || (type == "uint" && real >= 0)) {
      if (!std::holds_alternative<double>(value.variant())) return value.integer();
      if (real == std::floor(real) && std::abs(real) < 0x1p63) return static_cast<int64_t>(real);
    }
  }
  lw::fail("the {} {:.60} is not of the parameter's Type, {}", is_text ? "string" : "value", value.text(),
           type);
}

Range read_range(const Field& parameter) {
  std::string_view type = parameter["Type"].choice({"int", "uint", "float", "bool", "string"});
  const Field field = parameter["Values"];
  std::vector<Value> values;
  if (field.is_list()) {
    for (const Field& item : field.items()) values.push_back(item.value());
  } else {
    const lw::space::Expression expression = read_expression(field);
    const std::optional<Range> interval = field.located([&] { return as_interval(expression); });
    const auto is_natural = [&](int64_t position) { return (*interval)[position].integer() >= 0; };
    if (interval &&
        (type == "int" || (type == "uint" && is_natural(0) && is_natural(interval->size() - 1)))) {
      return *interval;
    }
    values = field.located([&] { return listed_values(expression); });
  }
  if (values.empty()) field.fail("there are no values");
  return field.located([&] {
    for (Value& value : values) value = with_type(value, type);
    return Range::set(values);
  });
}

/// A slip in the name of the optional Conditions would drop them all.
void check_keys(const Field& section) {
  if (!section.is_object()) return;
  for (const std::string& key : section.keys()) {
    if (const std::string word = folded(key); word != "tuningparameters" && word != "conditions") {
      section.fail("the key '{:.60}' is unknown; the keys here are TuningParameters and Conditions", key);
    }
  }
}

}  // namespace

lw::space::Expression read_expression(const Field& field) {
  if (field.is_number()) return {.literal = field.value()};
  const std::string text = field.text();
  return field.located([&] { return lw::space::parse_expression(text); });
}

Space read_space(const Field& section) {
  check_keys(section);
  std::vector<Parameter> parameters;
  for (const Field& parameter : section["TuningParameters"].items()) {
    std::string name = parameter["Name"].text();
    parameters.push_back({std::move(name), read_range(parameter)});
  }
  if (parameters.empty()) section["TuningParameters"].fail("a T1 problem needs at least one parameter here");

  // A condition's list of Parameters is often incomplete, and the expression says it all.
  std::vector<Constraint> constraints;
  for (const Field& condition : section["Conditions"].items()) {
    const Field expression = condition.is_object() ? condition["Expression"] : condition;
    read_expression(expression);  // so that bad syntax is reported with its place
    constraints.emplace_back(expression.text());
  }
  return section.located([&] { return Space(std::move(parameters), std::move(constraints)); });
}

}  // namespace loopwright::autotune
