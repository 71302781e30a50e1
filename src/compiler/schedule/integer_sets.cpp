#include "compiler/schedule/integer_sets.h"
#include <fmt/format.h>
#include <algorithm>

namespace lw::inline schedule {
namespace {

std::string conjunction(const Constraints& constraints) {
  return constraints.empty() ? "0 = 0" : fmt::to_string(fmt::join(constraints, " and "));
}

}  // namespace

std::string Point::at(size_t position) const { return fmt::format("{}{}", letter, position); }

std::string Point::tuple() const {
  std::vector<std::string> all(names.size());
  for (size_t i = 0; i < all.size(); ++i) all[i] = at(i);
  return fmt::format("[{}]", fmt::join(all, ", "));
}

std::optional<std::string> Point::text_of(const Expr& index) const {
  const Linear sum = Linear::of(index);
  std::string text = std::to_string(sum.constant);
  for (const auto& [atom, scale] : sum.terms) {
    const auto part = text_of_atom(atom);
    if (!part) return std::nullopt;
    text += fmt::format(" + {} * ({})", scale, *part);
  }
  return text;
}

std::optional<std::string> Point::text_of_atom(const Expr& atom) const {
  const Op op = atom.op();
  if (op == Op::Var) return at(std::ranges::find(names, atom.name()) - names.begin());
  if ((op != Op::Div && op != Op::Mod) || atom.arg(1).as_integer().value_or(0) <= 0) return std::nullopt;
  const auto dividend = text_of(atom.arg(0));
  if (!dividend) return std::nullopt;
  const int64_t divisor = atom.arg(1).value().integer();
  return op == Op::Div ? fmt::format("floor(({}) / {})", *dividend, divisor)
                       : fmt::format("({}) mod {}", *dividend, divisor);
}

std::string Point::text_where(const Expr& condition, bool value, bool& is_exact) const {
  const Op op = condition.op();
  if (op == Op::Const) return (condition == boolean(value)) ? "0 = 0" : "0 = 1";
  if (op == Op::Not) return text_where(condition.arg(0), !value, is_exact);
  if (op == Op::And || op == Op::Or) {
    return fmt::format("({} {} {})", text_where(condition.arg(0), value, is_exact),
                       (op == Op::And) == value ? "and" : "or",
                       text_where(condition.arg(1), value, is_exact));
  }
  if (op >= Op::Eq && op <= Op::Le && condition.arg(0).type() == DType::I64) {
    if (const std::optional<std::string> difference = text_of(condition.arg(0) - condition.arg(1))) {
      if (op == Op::Lt) return fmt::format("{} {} 0", *difference, value ? "<" : ">=");
      if (op == Op::Le) return fmt::format("{} {} 0", *difference, value ? "<=" : ">");
      return (op == Op::Eq) == value ? *difference + " = 0"
                                     : fmt::format("({0} < 0 or {0} > 0)", *difference);
    }
  }
  is_exact = false;
  return "0 = 0";
}

Point iteration_of(char letter, const Path& path) {
  Point point{letter, std::vector<Symbol>(path.size())};
  std::ranges::transform(path, point.names.begin(), &Loop::var);
  return point;
}

Point element_of(char letter, const Stage& stage) {
  Point point{letter, std::vector<Symbol>(stage.axes.size())};
  std::ranges::transform(stage.axes, point.names.begin(), &Axis::name);
  return point;
}

isl::set set_of(isl::ctx context, const Point& point, const Constraints& constraints) {
  return isl::set(context, fmt::format("{{ {} : {} }}", point.tuple(), conjunction(constraints)));
}

isl::map relation(isl::ctx context, const Point& a, const Point& b, const Constraints& constraints) {
  return isl::map(context,
                  fmt::format("{{ {} -> {} : {} }}", a.tuple(), b.tuple(), conjunction(constraints)));
}

}  // namespace lw::inline schedule
