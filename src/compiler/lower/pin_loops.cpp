// Replaces a loop by its one iteration that can change a sum.
//
//   for b < 256: H[b] += (b == I[k] ? x : 0)  =>  if 0 <= I[k] < 256: H[I[k]] += x

#include <algorithm>

#include "compiler/ir/masks.h"
#include "compiler/ir/traverse.h"
#include "compiler/lower/passes.h"

namespace lw::lower {
namespace {

/// The condition without which a store leaves its place as it is.
std::optional<Expr> condition_of_change(const Store& store) {
  const auto& [buffer, offset, value] = store.items.front();
  const Op op = value.op();
  if (store.items.size() != 1 || (op != Op::Add && op != Op::Mul && op != Op::Max && op != Op::Min) ||
      value.arg(0) != Expr::load(buffer, value.type(), {offset})) {
    return std::nullopt;
  }
  const Expr& next = value.arg(1);
  if (next.op() != Op::Select || next.arg(2) != Combiner::of(op, value.type()).initial.front())
    return std::nullopt;
  return next.arg(0);
}

Body pinned(For loop) {
  std::vector<Symbol> running{loop.var};
  const Body* inside = &loop.body;
  while (inside->size() == 1) {
    const Stmt& only = inside->front();
    if (const auto* inner = only.as<For>()) {
      running.push_back(inner->var);
      inside = &inner->body;
    } else if (const auto* branch = only.as<If>(); branch != nullptr && branch->otherwise.empty()) {
      inside = &branch->then;
    } else {
      break;
    }
  }
  const Store* store = inside->size() == 1 ? inside->front().as<Store>() : nullptr;
  const std::optional<Expr> condition = store != nullptr ? condition_of_change(*store) : std::nullopt;
  if (!condition) return just(std::move(loop));

  for (const Expr& test : conjuncts_of(*condition)) {
    const std::optional<Expr> solution = solve_for(loop.var, test);
    if (!solution) continue;
    const Expr& place = *solution;
    if (std::ranges::any_of(running, [&](Symbol var) { return mentions(place, var); })) continue;
    map_exprs(loop.body, [&](const Expr& root) {
      const Expr decided =
          rewrite(root, [&](const Expr& expr) { return expr == test ? boolean(true) : expr; });
      return substitute(decided, {{loop.var, place}});
    });
    return just(If{loop.begin <= place && place < loop.end, std::move(loop.body)});
  }
  return just(std::move(loop));
}

}  // namespace

void pin_loops(Body& body) {
  rewrite(body, [](Stmt stmt) {
    auto* loop = stmt.as<For>();
    // Where a loop may be empty, working out its one iteration could read what does not exist.
    const bool always_runs = loop != nullptr && loop->begin == 0 && loop->end.as_integer().value_or(0) > 0;
    return always_runs && loop->kind == LoopKind::Serial ? pinned(std::move(*loop)) : just(std::move(stmt));
  });
}

}  // namespace lw::lower
