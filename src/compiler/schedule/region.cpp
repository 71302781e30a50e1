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
  SpanFinder(std::span<const Loop* const> running, const Ranges& ranges, std::span<const Expr> guards)
      : running_(running), ranges_(ranges), guarded_(ranges) {
    for (const Expr& guard : guards) {
      Linear outer = Linear::of(guard);
      const Linear inner = take_running_loops(outer);
      // Of a guard on both kinds of loops, only this much holds for the outer ones alone.
      if (!outer.terms.empty() && !runs(outer.expr())) {
        guarded_.assume(outer.add({.constant = ranges.of(inner).hi}).expr() >= 0);
      } else if (outer.terms.empty()) {
        guarded_.assume(guard >= 0);
      }
    }
  }

  /// `sum` is bounded.
  [[nodiscard]] Span of(Linear sum) const {
    const Interval inner = guarded_.of(take_running_loops(sum));
    Linear first{.constant = sum.constant + inner.lo};
    Linear last{.constant = sum.constant + inner.hi};
    int64_t width = inner.hi - inner.lo + 1;
    for (const auto& [atom, scale] : sum.terms) {
      const Span part = of_atom(atom);
      first.add(Linear::of(scale > 0 ? part.first : part.last), scale);
      last.add(Linear::of(scale > 0 ? part.last : part.first), scale);
      width += (part.width - 1) * std::abs(scale);
    }
    return {first.expr(), last.expr(), width};
  }

 private:
  [[nodiscard]] bool runs(const Expr& expr) const {
    return std::ranges::any_of(running_, [&](const Loop* loop) { return mentions(expr, loop->var); });
  }

  /// Takes the terms that are just a running loop out of a sum.
  Linear take_running_loops(Linear& sum) const {
    Linear taken;
    for (const auto& [atom, scale] : sum.terms) {
      if (atom.op() == Op::Var && runs(atom)) taken.add_term(atom, scale);
    }
    sum.add(taken, -1);
    return taken;
  }

  [[nodiscard]] Span of_atom(const Expr& atom) const {
    // The span is worked out before the reader runs, and outside any select that protects these.
    if (contains(atom, Op::Load) || contains(atom, Op::CheckIndex)) return fixed_span(ranges_.of(atom));
    if (const std::optional<Span> span = of_clamp(atom)) return *span;
    if (!runs(atom)) return {atom, atom, 1};
    const int64_t divisor = atom.op() == Op::Div ? atom.arg(1).as_integer().value_or(0) : 0;
    if (divisor <= 0) return fixed_span(ranges_.of(atom));
    const Span dividend = of(Linear::of(atom.arg(0)));
    const int64_t latest_start = ranges_.of(simplify(dividend.first % divisor, ranges_)).hi;
    return {dividend.first / divisor, dividend.last / divisor,
            ceil_div(latest_start + dividend.width, divisor)};
  }

  /// The span of what is clamped, grown until it reaches the limit wherever that applies. Unlike a clamped
  /// span, it moves evenly, and so can be merged with those of the neighbouring taps.
  [[nodiscard]] std::optional<Span> of_clamp(const Expr& atom) const {
    if (atom.op() != Op::Min && atom.op() != Op::Max) return std::nullopt;
    const size_t side = atom.arg(0).op() == Op::Const ? 1 : 0;
    const std::optional<int64_t> limit = atom.arg(1 - side).as_integer();
    if (!limit || !ranges_.of(atom.arg(side)).is_bounded() || !runs(atom)) return std::nullopt;
    const Span span = of(Linear::of(atom.arg(side)));
    if (atom.op() == Op::Max) {
      const int64_t more = std::max<int64_t>(*limit - guarded_.of(span.last).lo, 0);
      return Span{span.first, span.last + more, span.width + more};
    }
    const int64_t more = std::max<int64_t>(guarded_.of(span.first).hi - *limit, 0);
    return Span{span.first - more, span.last, span.width + more};
  }

  std::span<const Loop* const> running_;
  const Ranges& ranges_;
  /// What holds where the guards do too.
  Ranges guarded_;
};

}  // namespace

Span span_of(const Expr& index, int64_t extent, const Path& path, size_t depth,
             std::span<const Expr> guards) {
  const Ranges ranges = ranges_of(path);
  const Linear sum = Linear::of(simplify(index, ranges));
  const Interval values = ranges.of(sum);
  const int64_t end = std::max<int64_t>(extent, 1) - 1;
  Span ever = fixed_span({std::clamp<int64_t>(values.lo, 0, end), std::clamp<int64_t>(values.hi, 0, end)});
  if (!values.is_bounded()) return ever;
  const Span now = SpanFinder(std::span(path).subspan(depth), ranges, guards).of(sum);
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

bool never_decreases(const Expr& index, Symbol variable) {
  return std::ranges::all_of(Linear::of(index).terms, [&](const Linear::Term& term) {
    const Expr& atom = term.atom;
    if (!mentions(atom, variable)) return true;
    const bool keeps_order = atom.op() == Op::Var || atom.op() == Op::Min || atom.op() == Op::Max ||
                             (atom.op() == Op::Div && atom.arg(1).as_integer().value_or(0) > 0);
    return term.scale > 0 && keeps_order && std::ranges::all_of(atom.args(), [&](const Expr& part) {
             return never_decreases(part, variable);
           });
  });
}

}  // namespace lw::inline schedule
