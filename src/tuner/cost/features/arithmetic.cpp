#include <algorithm>
#include <array>

#include "tuner/cost/features/groups.h"

namespace lw::cost {
namespace {

constexpr std::array<std::string_view, Operations::Kinds> kKindNames = {
    "multiply_adds", "adds", "multiplies", "divides", "compares", "math_calls", "other_calls"};
constexpr std::array<std::string_view, 10> kCurveNames = {"0", "1", "2", "3", "4", "5", "6", "7", "8", "9"};

}  // namespace

void add_arithmetic(Row& row, const Statement& statement) {
  const double steps = statement.iterations();
  double ends = steps;
  for (const Level& level : std::span(statement.levels).subspan(statement.attach_depth)) {
    if (level.loop->reduces) ends /= level.trips();
  }
  const auto add = [&](std::string_view name, double in_step, double in_epilogue) {
    row.size(name, (in_step * steps) + (in_epilogue * ends));
  };
  const Operations& step = statement.step;
  const Operations& epilogue = statement.epilogue;
  row.group("float");
  for (size_t k = 0; k < kKindNames.size(); ++k)
    add(kKindNames.at(k), step.floats.at(k), epilogue.floats.at(k));
  row.group("integer");
  for (size_t k = 0; k < kKindNames.size(); ++k)
    add(kKindNames.at(k), step.integers.at(k), epilogue.integers.at(k));
  row.group("bool");
  add("logic", step.logic, epilogue.logic);
  add("selects", step.selects, epilogue.selects);
}

void add_intensity(Row& row, const Statement& statement) {
  // log2(flops) / log2(bytes) of each level, from the innermost out.
  std::vector<double> curve;
  curve.reserve(statement.entries.size());
  for (size_t depth = statement.entries.size(); depth-- > 0;) {
    double bytes = 0;
    for (const Access& access : statement.accesses)
      bytes += access.levels[depth].elements * access.element_bytes;
    const double flops = statement.step.flops() * statement.iterations() / statement.entries[depth];
    curve.push_back(std::log2(1 + flops) / std::log2(1 + bytes));
  }
  row.group("intensity");
  for (size_t point = 0; point < kCurveNames.size(); ++point) {
    const double place = static_cast<double>((point + 1) * (curve.size() - 1)) / kCurveNames.size();
    const auto below = static_cast<size_t>(place);
    row.plain(kCurveNames.at(point), std::lerp(curve[below], curve[std::min(below + 1, curve.size() - 1)],
                                               place - static_cast<double>(below)));
  }
}

}  // namespace lw::cost
