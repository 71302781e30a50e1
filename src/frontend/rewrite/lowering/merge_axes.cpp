#include <algorithm>

#include "frontend/rewrite/lowering/trace.h"

namespace lw::rise {
namespace {

class Merger {
 public:
  Merger(Trace& trace, TracedStage& stage) : trace_(trace), indices_(trace.indices), stage_(stage) {}

  /// Returns whether it found two axes to merge.
  bool merge_one() {
    std::vector<Indices::Combination> candidates;
    for (const Expr* expr : stage_.expressions()) {
      visit(*expr, [&](const Expr& part) {
        if (const auto parts = indices_.as_combination(part)) candidates.push_back(*parts);
      });
    }
    return std::ranges::any_of(candidates, [&](const Indices::Combination& parts) {
      return merge(stage_.over, parts) || (stage_.role != Role::Output && merge(stage_.axes, parts));
    });
  }

 private:
  bool merge(std::vector<Expr>& axes, const Indices::Combination& parts) {
    const size_t high = std::ranges::find(axes, parts.high) - axes.begin();
    const size_t low = std::ranges::find(axes, parts.low) - axes.begin();
    if (high == axes.size() || low == axes.size() || high == low || indices_.length(parts.low) != parts.radix)
      return false;
    const Expr whole = indices_.fresh(indices_.length(parts.high).value_or(0) * parts.radix);
    const Substitution digits{{parts.high.name(), indices_.high(whole, parts.radix)},
                              {parts.low.name(), indices_.low(whole, parts.radix)}};
    const auto keeps_digit = [&](const Expr* expr) {
      bool found = false;
      visit(indices_.substitute(*expr, digits), [&](const Expr& part) {
        found = found || (indices_.radix_of(part) == parts.radix && part.arg(0) == whole);
      });
      return found;
    };
    if (std::ranges::any_of(stage_.expressions(), keeps_digit)) return false;

    const bool is_spatial = &axes == &stage_.axes;
    // Inside the loop that gives the high digit, a loop over the whole axis runs over the low one.
    const bool high_is_given = is_spatial && high < stage_.captured;
    for (Expr* expr : stage_.expressions()) *expr = indices_.substitute(*expr, digits);
    for (TracedLoop& loop : stage_.loops)
      loop.index =
          lw::substitute(loop.index, high_is_given ? Substitution{{parts.low.name(), whole}} : digits);
    if (is_spatial) merge_dimensions(high, low, parts.radix);
    axes[high] = whole;
    axes.erase(axes.begin() + static_cast<ptrdiff_t>(low));
    return true;
  }

  void merge_dimensions(size_t high, size_t low, const Size& radix) {
    if (low < stage_.captured) --stage_.captured;
    if (stage_.panel && stage_.panel->first > low) --stage_.panel->first;
    if (!stage_.panel && low + 1 == stage_.axes.size() && high + 1 < low && high >= stage_.captured)
      stage_.panel = {high, radix};
    for (TracedStage& reader : trace_.stages) {
      for (Expr* expr : reader.expressions()) {
        *expr = rewrite(*expr, [&](const Expr& part) {
          if (!part.is_load() || part.name() != stage_.outputs.front()) return part;
          std::vector<Expr> place = part.args();
          place[high] = indices_.combine(place[high], place[low], radix);
          place.erase(place.begin() + static_cast<ptrdiff_t>(low));
          return Expr::load(part.name(), part.type(), std::move(place));
        });
      }
    }
  }

  Trace& trace_;
  Indices& indices_;
  TracedStage& stage_;
};

}  // namespace

void merge_axes(Trace& trace) {
  // Producers first, since a merged dimension lets its readers merge too.
  for (TracedStage& stage : trace.stages) {
    while (!stage.is_recurrence && Merger(trace, stage).merge_one()) {
    }
  }
}

}  // namespace lw::rise
