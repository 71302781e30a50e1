#include "compiler/lower/thread_guards.h"

#include <algorithm>

#include "compiler/ir/simplify.h"
#include "compiler/ir/traverse.h"

namespace lw::lower {
namespace {

bool varies_in(const Expr& expr, Loops loops) {
  return std::ranges::any_of(
      loops, [&](const Loop* loop) { return !is_bound(loop->kind) && mentions(expr, loop->var); });
}

}  // namespace

ThreadGuards::ThreadGuards(const std::vector<Expr>& guards, const Ranges& ranges) : ranges_(&ranges) {
  for (const Expr& guard : guards) {
    const Expr plain = simplify(guard, ranges);
    if (ranges.of(plain).lo < 0 && std::ranges::count(guards_, plain) == 0) guards_.push_back(plain);
  }
}

std::optional<Expr> ThreadGuards::take_ready(Loops ahead) {
  const int64_t lanes = !ahead.empty() && ahead.back()->kind == LoopKind::Vector ? ahead.back()->extent : 1;
  std::optional<Expr> condition;
  std::erase_if(guards_, [&](Expr guard) {
    // Dividing keeps the sign, and shows if the lanes of a vector all agree.
    if (lanes > 1 && varies_in(guard, ahead)) guard = simplify(guard / lanes, *ranges_);
    if (varies_in(guard, ahead)) return false;
    condition = condition ? *condition && guard >= 0 : guard >= 0;
    return true;
  });
  return condition;
}

Expr ThreadGuards::all_hold(Loops ahead) const {
  Expr condition = boolean(true);
  for (const Expr& guard : guards_) {
    const Linear whole = Linear::of(guard);
    Linear outer{.constant = whole.constant};
    Linear inner;
    for (const auto& [atom, scale] : whole.terms)
      (varies_in(atom, ahead) ? inner : outer).add_term(atom, scale);
    condition = condition && outer.add({.constant = ranges_->of(inner).lo}).expr() >= 0;
  }
  return condition;
}

ThreadGuards ThreadGuards::mentioning(Loops loops, bool wanted) const {
  ThreadGuards result = *this;
  std::erase_if(result.guards_, [&](const Expr& guard) {
    return std::ranges::any_of(loops, [&](const Loop* loop) { return mentions(guard, loop->var); }) != wanted;
  });
  return result;
}

}  // namespace lw::lower
