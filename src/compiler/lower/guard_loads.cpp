// Marks the loads that only a select keeps in bounds. Any other select may evaluate both sides and blend.
//
//   select(i >= 1, X[i - 1], Z[i])  =>  select(i >= 1, guarded X[i - 1], Z[i])

#include <algorithm>

#include "compiler/ir/traverse.h"
#include "compiler/lower/passes.h"

namespace lw::lower {
namespace {

/// `ranges` holds nothing that a select establishes, so what it proves is true on either side of one.
Expr with_guarded_loads(const Expr& root, const Ranges& ranges, const Program& program) {
  if (!contains(root, Op::Select)) return root;
  return rewrite(root, [&](const Expr& expr) {
    if (expr.op() != Op::Load) return expr;
    const Interval offsets = ranges.of(expr.arg(0));
    const Buffer& buffer = program.buffer(expr.name());
    if (offsets.lo >= 0 && offsets.hi < buffer.elements && !buffer.is_unpadded) return expr;
    return Expr::load(expr.name(), expr.type(), expr.args(), Op::GuardedLoad);
  });
}

void guard(Body& body, const Ranges& ranges, const Program& program) {
  for (Stmt& stmt : body) {
    if (auto* loop = stmt.as<For>()) {
      guard(loop->body, ranges_inside(*loop, ranges), program);
    } else if (auto* branch = stmt.as<If>()) {
      guard(branch->then, ranges_where(branch->condition, true, ranges), program);
      guard(branch->otherwise, ranges_where(branch->condition, false, ranges), program);
    } else if (auto* allocation = stmt.as<Allocate>()) {
      guard(allocation->body, ranges, program);
    } else if (auto* store = stmt.as<Store>()) {
      Ranges with_lanes = ranges;
      with_lanes.set(lane(), {0, store->lanes - 1});
      for (Store::Item& item : store->items) item.value = with_guarded_loads(item.value, with_lanes, program);
    }
  }
}

}  // namespace

void guard_loads(Body& body, const Program& program) { guard(body, {}, program); }

}  // namespace lw::lower
