#include "compiler/lower/double_buffer.h"

#include "compiler/ir/traverse.h"

namespace lw::lower {
namespace {

Body at_iteration(Body body, Symbol loop, const Expr& iteration) {
  map_exprs(body, [&](const Expr& expr) { return substitute(expr, {{loop, iteration}}); });
  return body;
}

}  // namespace

void Staged::add(Staged other) {
  append(fetch, std::move(other.fetch));
  append(commit, std::move(other.commit));
  registers.insert(registers.end(), other.registers.begin(), other.registers.end());
}

// An iteration writes the half that the last one read, so one barrier at its start serves for both.
Body double_buffered(const Loop& loop, bool is_repeated, Staged ahead, Body work) {
  if (loop.extent == 0) return {};
  const Expr next = Expr::var(loop.var) + 1;
  Body iteration{Barrier{}};
  iteration.emplace_back(If{next < loop.extent, at_iteration(ahead.fetch, loop.var, next)});
  append(iteration, std::move(work));
  iteration.emplace_back(If{next < loop.extent, at_iteration(ahead.commit, loop.var, next)});

  Body body = at_iteration(std::move(ahead.fetch), loop.var, 0);
  if (is_repeated) body.emplace_back(Barrier{});
  append(body, at_iteration(std::move(ahead.commit), loop.var, 0));
  body.emplace_back(For{loop.var, 0, loop.extent, loop.kind, std::move(iteration)});
  for (const Symbol name : ahead.registers) body = just(Allocate{name, true, std::move(body)});
  return body;
}

}  // namespace lw::lower
