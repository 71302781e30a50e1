// Turns a vector loop into statements of one vector each. The last may be narrower.
//
//   vector i in 0 .. 12: Y[i] = X[i]  =>  <8> Y[%lane] = X[%lane]
//                                         <4> Y[%lane + 8] = X[%lane + 8]

#include <algorithm>

#include "compiler/ir/lanes.h"
#include "compiler/ir/simplify.h"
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

/// A heavier statement gives the core enough to overlap in one vector.
bool is_light(const Store& store) {
  constexpr int kMostOperations = 15;
  int operations = 0;
  for (const Store::Item& item : store.items) {
    visit(item.value, [&](const Expr& part) {
      if (part.type() != DType::I64) operations += is_math_function(part.op()) ? kMostOperations : 1;
    });
  }
  return operations <= kMostOperations;
}

/// Runs a loop of any length as steps of several vectors, then of one, and then of single elements.
Body in_steps_of_vectors(For loop, const Target& target) {
  constexpr int64_t kVectorsInLightStep = 4;
  const Store* store = loop.body.size() == 1 ? loop.body.front().as<Store>() : nullptr;
  loop.sweep = Sweep::No;
  if (store == nullptr) return just(std::move(loop));
  const Store::Item& item = store->items.front();
  const int64_t lanes = target.lanes(lane_bytes({&item.value, 1}));

  Body result;
  Expr next = loop.begin;
  const Symbol position = loop.var.dot("%in_step");
  const auto add_steps = [&](const Expr& count, int64_t length) {
    Body body = loop.body;
    const Expr index = next + Expr::var(loop.var) * length + Expr::var(position);
    map_exprs(body, [&](const Expr& expr) { return substitute(expr, {{loop.var, index}}); });
    For vector{position, 0, length, LoopKind::Vector, std::move(body)};
    result.emplace_back(For{loop.var, 0, count, LoopKind::Serial, vectorized(std::move(vector), target)});
    next = next + count * length;
  };
  Expr total = simplify(maximum(loop.end - loop.begin, 0));
  // A store that straddles two lines of the cache takes twice as long.
  const Linear first = Linear::of(substitute(item.offset, {{loop.var, loop.begin}}));
  const int64_t head = floor_mod(-first.constant, lanes);
  if (first.common_scale() % lanes == 0 && head > 0 && total.as_integer() > head) {
    add_steps(1, head);
    total = simplify(total - head);
  }
  const int64_t length = is_light(*store) ? kVectorsInLightStep * lanes : lanes;
  add_steps(total / length, length);
  if (const std::optional<int64_t> known = total.as_integer()) {
    add_steps(1, *known % length);
    return result;
  }
  if (length > lanes) add_steps(total % length / lanes, lanes);
  add_steps(total % lanes, 1);
  return result;
}

}  // namespace

void vectorize_loops(Body& body, const Target& target) {
  rewrite(body, [&](Stmt stmt) {
    auto* loop = stmt.as<For>();
    if (loop != nullptr && loop->sweep == Sweep::InVectors && !target.gpu)
      return in_steps_of_vectors(std::move(*loop), target);
    if (loop == nullptr || loop->kind != LoopKind::Vector) return just(std::move(stmt));
    return vectorized(std::move(*loop), target);
  });
}

}  // namespace lw::lower
