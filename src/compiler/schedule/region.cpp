#include "compiler/schedule/region.h"

#include <algorithm>

#include "compiler/ir/simplify.h"
#include "compiler/ir/traverse.h"
#include "support/base/arithmetic.h"

namespace lw::inline schedule {
namespace {

Span fixed_span(Interval values) { return {values.lo, values.hi, values.hi - values.lo + 1}; }

class SpanFinder {
 public:
  SpanFinder(std::span<const Loop* const> running, const Ranges& ranges)
      : running_(running), ranges_(ranges) {}

  /// `sum` is bounded.
  [[nodiscard]] Span of(const Linear& sum) const {
    Linear first{.constant = sum.constant};
    Linear last = first;
    int64_t width = 1;
    for (const auto& [atom, scale] : sum.terms) {
      const Span part = of_atom(atom);
      first.add(Linear::of(scale > 0 ? part.first : part.last), scale);
      last.add(Linear::of(scale > 0 ? part.last : part.first), scale);
      width += (part.width - 1) * std::abs(scale);
    }
    return {first.expr(), last.expr(), width};
  }

 private:
  [[nodiscard]] Span of_atom(const Expr& atom) const {
    // The span is worked out before the reader runs, and outside any select that protects these.
    if (contains(atom, Op::Load) || contains(atom, Op::CheckIndex)) return fixed_span(ranges_.of(atom));
    if (std::ranges::none_of(running_, [&](const Loop* loop) { return mentions(atom, loop->var); })) {
      return {atom, atom, 1};
    }
    const int64_t divisor = atom.op() == Op::Div ? atom.arg(1).as_integer().value_or(0) : 0;
    if (divisor <= 0) return fixed_span(ranges_.of(atom));
    const Span dividend = of(Linear::of(atom.arg(0)));
    const int64_t latest_start = ranges_.of(simplify(dividend.first % divisor, ranges_)).hi;
    return {dividend.first / divisor, dividend.last / divisor,
            ceil_div(latest_start + dividend.width, divisor)};
  }

  std::span<const Loop* const> running_;
  const Ranges& ranges_;
};

}  // namespace

Span span_of(const Expr& index, int64_t extent, const Path& path, size_t depth) {
  const Ranges ranges = ranges_of(path);
  const Linear sum = Linear::of(simplify(index, ranges));
  const Interval values = ranges.of(sum);
  const int64_t end = std::max<int64_t>(extent, 1) - 1;
  Span ever = fixed_span({std::clamp<int64_t>(values.lo, 0, end), std::clamp<int64_t>(values.hi, 0, end)});
  if (!values.is_bounded()) return ever;
  const Span now = SpanFinder(std::span(path).subspan(depth), ranges).of(sum);
  if (now.width >= ever.width) return ever;
  return {simplify(now.first, ranges), simplify(now.last, ranges), now.width};
}

Span merged(const Span& a, const Span& b, int64_t extent) {
  const Linear shift = Linear::of(b.first - a.first);
  if (!shift.terms.empty()) return fixed_span({0, std::max<int64_t>(extent, 1) - 1});
  if (shift.constant < 0) return merged(b, a, extent);
  const int64_t width = std::max(a.width, shift.constant + b.width);
  const Linear overhang = Linear::of(b.last - a.last);
  if (!overhang.terms.empty()) return {a.first, simplify(a.first + (width - 1)), width};
  return {a.first, overhang.constant > 0 ? b.last : a.last, width};
}

}  // namespace lw::inline schedule
