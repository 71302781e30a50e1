// Turns a vector loop into statements of one vector each. The last may be narrower.
//
//   vector i in 0 .. 12: Y[i] = X[i]  =>  <8> Y[%lane] = X[%lane]
//                                         <4> Y[%lane + 8] = X[%lane + 8]

#include <algorithm>

#include "compiler/ir/lanes.h"
#include "compiler/ir/traverse.h"
#include "compiler/lower/passes.h"

namespace lw::lower {
namespace {

Body vectorized(For loop, const Target& target) {
  const auto begin = loop.begin.as_integer();
  const auto end = loop.end.as_integer();
  const auto is_store = [](const Stmt& stmt) { return stmt.as<Store>() != nullptr; };
  const Store* store =
      std::ranges::all_of(loop.body, is_store) && !loop.body.empty() ? loop.body[0].as<Store>() : nullptr;
  if (!begin || !end || store == nullptr) {
    // A GPU's registers cannot be indexed.
    loop.kind = target.gpu ? LoopKind::Unrolled : LoopKind::Serial;
    return just(std::move(loop));
  }
  const Expr& value = store->items[0].value;
  int64_t width = target.lanes(lane_bytes({&value, 1}));
  // Quantising is a long chain of operations that each wait for the last. Two vectors in one statement take
  // turns, and are then narrowed together.
  if (!target.gpu && size_of(value.type()) == 1 && contains(value, Op::Round)) width *= 2;
  Body result;
  for (int64_t first = *begin; first < *end; first += width) {
    Body piece = loop.body;
    const auto lanes = static_cast<int>(std::min(width, *end - first));
    const Expr index = lanes == 1 ? Expr(first) : Expr::var(lane()) + first;
    map_exprs(piece, [&](const Expr& expr) { return substitute(expr, {{loop.var, index}}); });
    for (Stmt& stmt : piece) stmt.as<Store>()->lanes = lanes;
    append(result, std::move(piece));
  }
  return result;
}

}  // namespace

void vectorize_loops(Body& body, const Target& target) {
  rewrite(body, [&](Stmt stmt) {
    auto* loop = stmt.as<For>();
    if (loop == nullptr || loop->kind != LoopKind::Vector) return just(std::move(stmt));
    return vectorized(std::move(*loop), target);
  });
}

}  // namespace lw::lower
