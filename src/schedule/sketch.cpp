#include "schedule/sketch.h"

#include <fmt/format.h>

#include "ir/printer.h"
#include "ir/simplify.h"
#include "ir/traverse.h"

namespace lw {
namespace {

struct HoleFiller {
  Substitution values;

  void operator()(auto&&... parts) const { (fill(parts), ...); }

  void fill(Expr& number) const { number = simplify(substitute(number, values)); }
  void fill(std::vector<Expr>& numbers) const {
    for (Expr& number : numbers) fill(number);
  }
  static void fill(const auto& /*word or name*/) {}
};

}  // namespace

Schedule Sketch::fill(const autotune::Configuration& holes) const {
  HoleFiller filler;
  for (size_t i = 0; i < holes.size(); ++i) filler.values.emplace_back(space.parameters()[i].name, holes[i]);
  Schedule schedule;
  for (auto [step, when] : lines) {
    filler.fill(when);
    if (when != boolean(true)) continue;
    std::visit([&](auto& kind) { kind.syntax(filler); }, step);
    schedule.push_back(std::move(step));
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
