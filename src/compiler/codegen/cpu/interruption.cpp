#include "codegen/cpu/interruption.h"

#include <algorithm>

#include "ir/ranges.h"

namespace lw {
namespace {

constexpr double kStoresOfLongLoop = 1 << 26;

/// Estimates the stores that a body makes, and notes its long loops.
double count_stores(const Body& body, Ranges& ranges, std::set<const For*>& found) {
  double stores = 0;
  for (const Stmt& stmt : body) {
    const auto* loop = stmt.as<For>();
    if (loop == nullptr) {
      stores += stmt.as<Store>() != nullptr ? 1 : 0;
      for (const Body* inner : bodies_of(stmt)) stores += count_stores(*inner, ranges, found);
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

std::set<const For*> long_loops(const Body& body) {
  std::set<const For*> found;
  Ranges ranges;
  count_stores(body, ranges, found);
  return found;
}

}  // namespace lw
