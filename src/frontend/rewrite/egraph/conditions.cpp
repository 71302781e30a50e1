#include "frontend/rewrite/egraph/conditions.h"

#include <algorithm>
#include <cmath>
#include <utility>

namespace lw::rise {
namespace {

const Metavariable& declared(const Condition& condition, const Match& match) {
  return match.rule->metavariables[condition.terms.front()];
}

/// A primitive's node is in a class too.
ClassId operand(const Condition& condition, const Match& match, size_t position = 0) {
  return match.bound[condition.terms[position]];
}

bool computes(EGraph& graph, const Condition& condition, Match& match) {
  const auto works = [&](ClassId id) { return graph.facts(id).computes; };
  const std::uint32_t id = operand(condition, match);
  if (!declared(condition, match).is_primitive) return works(id);
  const Primitive primitive = graph.label(id).primitive;
  const std::span<const ClassId> children = graph.children(id);
  const size_t open = match.open_child[condition.terms.front()];
  return does_work(primitive) || primitive == Primitive::ToMem ||
         std::ranges::any_of(children.first(open), works) ||
         std::ranges::any_of(children.subspan(open + 1), works);
}

bool view(EGraph& graph, const Condition& condition, Match& match) {
  return !computes(graph, condition, match);
}

bool varies(EGraph& graph, const Condition& condition, Match& match) {
  const std::vector<size_t>& parameters = declared(condition, match).parameters;
  return !parameters.empty() &&
         ((graph.facts(operand(condition, match)).free >> parameters.front()) & 1U) != 0;
}

bool compound(EGraph& graph, const Condition& condition, Match& match) {
  return graph.facts(operand(condition, match)).nodes > 1;
}

template <bool (*test)(const Type&)>
bool has_type(EGraph& graph, const Condition& condition, Match& match) {
  return test(graph.type(operand(condition, match)));
}

bool is_array(const Type& type) { return type.is(Type::Kind::Array); }
bool is_flat(const Type& type) { return type.is_flat(); }
bool has_lanes(const Type& type) { return is_array(type) && type.element().is_flat(); }
bool has_numbers(const Type& type) { return is_array(type) && type.element().is(Type::Kind::Number); }

bool same_type(EGraph& graph, const Condition& condition, Match& match) {
  return graph.type(operand(condition, match, 0)) == graph.type(operand(condition, match, 1));
}

/// A symbolic length passes: lowering gives its loops a remainder, or refuses.
bool divides(EGraph& graph, const Condition& condition, Match& match) {
  const Type& type = graph.type(operand(condition, match));
  const Size& factor = match.sizes.at(condition.sizes.front());
  if (!is_array(type) || !factor.is_product()) return false;
  const Size parts = type.length() / factor;
  return !parts.is_constant() || parts.as_integer();
}

/// Whether a term is a variable plus something that does not use it.
bool adds_to(const EGraph& graph, ClassId id, size_t index) {
  const auto is_it = [&](ClassId part) {
    const Label& label = graph.label(graph.smallest(part));
    return label.primitive == Primitive::Variable && label.index == index;
  };
  const auto avoids = [&](ClassId part, size_t binders) {
    return ((graph.facts(part).free >> (index + binders)) & 1U) == 0;
  };
  const NodeId node = graph.smallest(id);
  const Primitive primitive = graph.label(node).primitive;
  const std::span<const ClassId> parts = graph.children(node);
  if (primitive == Primitive::Add)
    return (is_it(parts[0]) && avoids(parts[1], 0)) || (is_it(parts[1]) && avoids(parts[0], 0));
  return is_fold(primitive) && avoids(parts[0], 2) && is_it(parts[1]) && avoids(parts[2], 0) &&
         adds_to(graph, parts[0], 1);
}

bool adds(EGraph& graph, const Condition& condition, Match& match) {
  const std::vector<size_t>& parameters = declared(condition, match).parameters;
  return parameters.size() >= 2 &&
         adds_to(graph, operand(condition, match), parameters[parameters.size() - 2]);
}

/// Floats have one too, since `fmod` is exact.
double common_divisor(double a, double b) {
  while (std::abs(b) > 0) a = std::exchange(b, std::fmod(a, b));
  return a;
}

/// Only if every product is exact, so that the factors lose nothing.
bool outer_product(EGraph& graph, const Condition& condition, Match& match) {
  const Label table = graph.label(graph.smallest(operand(condition, match)));
  if (table.primitive != Primitive::Table || table.sizes.size() != 2) return false;
  const std::vector<double>& values = table.values;
  const auto width = static_cast<size_t>(table.sizes[1].as_integer().value_or(1));
  const auto weight = [](double value) { return value == 0 ? HUGE_VAL : std::abs(value); };
  const auto pivot = static_cast<size_t>(std::ranges::min_element(values, {}, weight) - values.begin());
  const Type& number = table.type.element().element();

  std::array<std::vector<double>, 2> factors;
  auto& [column, row] = factors;
  double divisor = 0;
  for (size_t i = pivot % width; i < values.size(); i += width) divisor = common_divisor(values[i], divisor);
  divisor = std::copysign(divisor, values[pivot]);
  for (size_t i = pivot % width; i < values.size(); i += width) column.push_back(values[i] / divisor);
  for (size_t j = 0; j < width; ++j)
    row.push_back(values[(pivot / width * width) + j] / column[pivot / width]);
  const auto stored = [&](double value) { return Scalar::from_real(number.dtype(), value).real(); };
  for (size_t i = 0; i < values.size(); ++i) {
    if (stored(column[i / width]) * stored(row[i % width]) != stored(values[i])) return false;
  }
  for (const size_t side : {0, 1}) {
    const Size& length = table.sizes[side];
    match.bound[condition.terms[side + 1]] = graph.add({.primitive = Primitive::Table,
                                                        .type = Type::array(length, number),
                                                        .sizes = {length},
                                                        .values = factors[side]});
  }
  return true;
}

constexpr auto kConditions = std::to_array<ConditionInfo>({
    {"adds", "t", adds},
    {"array", "t", has_type<is_array>},
    {"compound", "t", compound},
    {"computes", "t", computes},
    {"divides", "st", divides},
    {"flat", "t", has_type<is_flat>},
    {"lanes", "t", has_type<has_lanes>},
    {"numbers", "t", has_type<has_numbers>},
    {"outer_product", "tnn", outer_product},
    {"same_type", "tt", same_type},
    {"varies", "t", varies},
    {"view", "t", view},
});

}  // namespace

std::span<const ConditionInfo> known_conditions() { return kConditions; }

}  // namespace lw::rise
