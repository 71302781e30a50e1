#include "schedule/sketch.h"

#include <fmt/format.h>

#include "ir/printer.h"
#include "ir/simplify.h"

namespace lw {
namespace {

struct HoleFiller {
  const Substitution& values;

  void operator()(auto&&... parts) const { (fill(parts), ...); }

  void fill(Expr& number) const { number = simplify(substitute(number, values)); }
  void fill(std::vector<Expr>& numbers) const {
    for (Expr& number : numbers) fill(number);
  }
  static void fill(const auto& /*word or name*/) {}
};

}  // namespace

Step fill_holes(Step step, const Substitution& values) {
  const HoleFiller filler{values};
  std::visit([&](auto& kind) { kind.syntax(filler); }, step);
  return step;
}

Schedule Sketch::fill(const autotune::Configuration& holes) const {
  Substitution values;
  for (size_t i = 0; i < holes.size(); ++i) values.emplace_back(space.parameters()[i].name, holes[i]);
  Schedule schedule;
  for (const auto& [step, when] : lines) {
    if (simplify(substitute(when, values)) == boolean(true)) schedule.push_back(fill_holes(step, values));
  }
  return schedule;
}

std::string to_text(const Sketch& sketch) {
  std::string text;
  for (const autotune::Parameter& hole : sketch.space.parameters()) {
    text += fmt::format("hole {} in {{{}}}\n", hole.name, fmt::join(hole.values, ", "));
  }
  for (const autotune::Constraint& constraint : sketch.space.constraints()) {
    text += fmt::format("where {}\n", constraint.text);
  }
  for (const auto& [step, when] : sketch.lines) {
    text += to_text(step) + (when == boolean(true) ? "" : " when " + to_text(when)) + "\n";
  }
  return text;
}

}  // namespace lw
