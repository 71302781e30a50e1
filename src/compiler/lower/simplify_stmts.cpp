// Simplifies with what the loops and conditions around an expression establish.
//
//   for i in 0 .. 4:                     =>  for i in 0 .. 4: Y[i] = X[i]
//     if i < 8: Y[i] = X[(8 j + i) % 8]

#include "compiler/ir/simplify.h"
#include "compiler/ir/traverse.h"
#include "compiler/lower/passes.h"

namespace lw::lower {
namespace {

Body simplified(For loop, const Ranges& ranges) {
  const Interval iterations = ranges.of(loop.end - loop.begin);
  if (iterations.hi <= 0) return {};
  if (iterations == Interval{1, 1} && loop.kind != LoopKind::Tensorized) {
    map_exprs(loop.body, [&](const Expr& expr) { return substitute(expr, {{loop.var, loop.begin}}); });
    simplify_stmts(loop.body, ranges);
    return std::move(loop.body);
  }
  simplify_stmts(loop.body, ranges_inside(loop, ranges));
  return loop.body.empty() ? Body() : just(std::move(loop));
}

Body simplified(If branch, const Ranges& ranges) {
  if (const auto known = branch.condition.as_integer()) {
    Body& taken = *known != 0 ? branch.then : branch.otherwise;
    simplify_stmts(taken, ranges);
    return std::move(taken);
  }
  simplify_stmts(branch.then, ranges_where(branch.condition, true, ranges));
  simplify_stmts(branch.otherwise, ranges_where(branch.condition, false, ranges));
  return branch.then.empty() && branch.otherwise.empty() ? Body() : just(std::move(branch));
}

Body simplified(Allocate allocation, const Ranges& ranges) {
  simplify_stmts(allocation.body, ranges);
  return allocation.body.empty() ? Body() : just(std::move(allocation));
}

Body simplified(Launch launch, Ranges ranges) {
  ranges.set(thread_number(), {0, launch.threads - 1});
  simplify_stmts(launch.body, ranges);
  return launch.body.empty() ? Body() : just(std::move(launch));
}

Body simplified(Barrier barrier, const Ranges& /*ranges*/) { return just(barrier); }
Body simplified(Store store, const Ranges& /*ranges*/) { return just(std::move(store)); }
Body simplified(Multiply multiply, const Ranges& /*ranges*/) { return just(std::move(multiply)); }
Body simplified(Prefetch prefetch, const Ranges& /*ranges*/) { return just(std::move(prefetch)); }

}  // namespace

Ranges ranges_inside(const For& loop, Ranges around) {
  const int64_t first = around.of(loop.begin).lo;
  around.set(loop.var, {first, std::max(first, around.of(loop.end).hi - 1)});
  const Expr var = Expr::var(loop.var);
  if (loop.begin.op() != Op::Const) around.assume(simplify(loop.begin <= var, around));
  if (loop.end.op() != Op::Const) around.assume(simplify(var < loop.end, around));
  return around;
}

Ranges ranges_where(const Expr& condition, bool value, Ranges around) {
  around.assume(condition, value);
  return around;
}

void simplify_stmts(Body& body, const Ranges& ranges) {
  Body result;
  for (Stmt& stmt : body) {
    std::optional<Ranges> with_lanes;
    if (const Store* store = stmt.as<Store>(); store != nullptr && store->lanes > 1) {
      with_lanes.emplace(ranges).set(lane(), {0, store->lanes - 1});
    }
    for (Expr* expr : exprs_of(stmt)) *expr = simplify(*expr, with_lanes ? *with_lanes : ranges);
    append(result, std::visit([&](auto& kind) { return simplified(std::move(kind), ranges); }, stmt));
  }
  body = std::move(result);
}

}  // namespace lw::lower
