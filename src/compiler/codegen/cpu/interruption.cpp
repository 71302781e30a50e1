#include "compiler/codegen/cpu/interruption.h"

#include <algorithm>

#include "compiler/ir/ranges.h"

namespace lw::codegen {
namespace {

constexpr double kStoresOfLongLoop = 1 << 26;

/// Estimates the stores that a body makes, and notes its long loops.
double count_stores(const lower::Body& body, Ranges& ranges, std::set<const lower::For*>& found) {
  double stores = 0;
  for (const lower::Stmt& stmt : body) {
    const auto* loop = stmt.as<lower::For>();
    if (loop == nullptr) {
      stores += stmt.as<lower::Store>() != nullptr ? 1 : 0;
      if (const auto* multiply = stmt.as<lower::Multiply>())
        stores += static_cast<double>(multiply->rows.size());
      for (const lower::Body* inner : lower::bodies_of(stmt)) stores += count_stores(*inner, ranges, found);
      continue;
    }
    const Interval values{ranges.of(loop->begin).lo, ranges.of(loop->end).hi};
    // Bounds that come from data are those of a scatter's one matching element.
    const int64_t iterations =
        values.is_bounded() ? std::min(values.hi - values.lo, ranges.of(loop->end - loop->begin).hi) : 1;
    if (iterations <= 0) continue;
    ranges.set(loop->var, values.is_bounded() ? Interval{values.lo, values.hi - 1} : Interval{});
    const double own = static_cast<double>(iterations) * count_stores(loop->body, ranges, found);
    if (own >= kStoresOfLongLoop) found.insert(loop);
    stores += own;
  }
  return stores;
}

}  // namespace

std::set<const lower::For*> long_loops(const lower::Body& body) {
  std::set<const lower::For*> found;
  Ranges ranges;
  count_stores(body, ranges, found);
  return found;
}

}  // namespace lw::codegen
