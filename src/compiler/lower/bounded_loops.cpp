#include "compiler/lower/bounded_loops.h"

#include <algorithm>

#include "compiler/ir/simplify.h"
#include "compiler/ir/traverse.h"

namespace lw::lower {
namespace {

bool mentions_any(const Expr& expr, Loops loops) {
  return std::ranges::any_of(loops, [&](const Loop* loop) { return mentions(expr, loop->var); });
}

Body peeled(For whole, const Loop& loop) {
  if (!loop.is_peeled()) return just(std::move(whole));
  Body parts;
  int64_t begin = 0;
  for (const int64_t end : {loop.peeled_first, loop.extent - loop.peeled_last, loop.extent}) {
    if (begin < end)
      parts.emplace_back(For{whole.var, maximum(whole.begin, begin), minimum(whole.end, end), whole.kind,
                             whole.body, whole.stride, whole.instruction});
    begin = end;
  }
  return parts;
}

}  // namespace

BoundedLoops::BoundedLoops(Loops loops, const std::vector<Expr>& guards, const Ranges& ranges)
    : loops_(loops), ranges_(&ranges) {
  for (const Expr& guard : guards) {
    const Expr plain = simplify(guard, ranges);
    if (ranges.of(plain).lo < 0) guards_.push_back(plain);
  }
}

std::optional<Expr> BoundedLoops::take_ready_guards() {
  std::optional<Expr> condition;
  if (continues_parallel_) return condition;
  std::erase_if(guards_, [&](const Expr& guard) {
    if (mentions_any(guard, loops_)) return false;
    condition = condition ? *condition && guard >= 0 : guard >= 0;
    return true;
  });
  return condition;
}

void BoundedLoops::bound(For& loop) {
  const Expr var = Expr::var(loop.var);
  std::erase_if(guards_, [&](const Expr& guard) {
    const Linear whole = Linear::of(guard);
    Linear rest{.constant = whole.constant};
    Linear inner;
    for (const auto& [atom, scale] : whole.terms)
      (mentions_any(atom, loops_) ? inner : rest).add_term(atom, scale);
    const int64_t slope = rest.slope(loop.var).value_or(0);
    if (slope == 0) return false;
    // Some inner iteration runs only if the one that most favours the guard does.
    const Expr limit = rest.add_term(var, -slope).add({.constant = ranges_->of(inner).hi}).expr();
    // Directly nested parallel loops become one, so only an open size may end an inner one early.
    if (continues_parallel_ && (slope > 0 || !contains(limit, Op::Size) || contains(limit, Op::Var)))
      return false;
    const auto in_steps = [&](const Expr& distance) {
      return std::abs(slope) == 1 ? distance : distance / std::abs(slope);
    };
    if (slope > 0) {
      loop.begin = maximum(loop.begin, in_steps(slope - 1 - limit));
    } else {
      loop.end = minimum(loop.end, in_steps(limit) + 1);
    }
    return inner.terms.empty();
  });
}

Body BoundedLoops::enter(const std::function<Body(const BoundedLoops&)>& inside) const {
  const Loop& loop = *loops_.front();
  BoundedLoops rest = *this;
  const std::optional<Expr> before = rest.take_ready_guards();
  For result{
      .var = loop.var, .begin = 0, .end = loop.extent, .kind = loop.kind, .instruction = loop.instruction};
  rest.loops_ = loops_.subspan(1);
  if (!is_bound(loop.kind)) rest.bound(result);
  rest.continues_parallel_ = loop.kind == LoopKind::Parallel && loop.body.size() == 1 &&
                             !rest.loops_.empty() && rest.loops_.front()->kind == LoopKind::Parallel;
  const std::optional<Expr> within = rest.take_ready_guards();
  result.body = only_if(within, inside(rest));
  return only_if(before, peeled(std::move(result), loop));
}

Body BoundedLoops::around(const Body& innermost) const {
  if (!loops_.empty()) return enter([&](const BoundedLoops& rest) { return rest.around(innermost); });
  return only_if(BoundedLoops(*this).take_ready_guards(), innermost);
}

BoundedLoops BoundedLoops::with(std::vector<Expr> guards) const {
  guards.insert(guards.begin(), guards_.begin(), guards_.end());
  BoundedLoops result(loops_, guards, *ranges_);
  result.continues_parallel_ = continues_parallel_;
  return result;
}

BoundedLoops BoundedLoops::only(Loops kept) const {
  BoundedLoops result = *this;
  result.loops_ = kept;
  result.continues_parallel_ = false;
  for (const Loop* loop : loops_) {
    if (std::ranges::count(kept, loop) > 0) continue;
    std::erase_if(result.guards_, [&](const Expr& guard) { return mentions(guard, loop->var); });
  }
  return result;
}

}  // namespace lw::lower
