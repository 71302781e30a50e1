#include "compiler/lower/prefetch.h"

#include <algorithm>

#include "compiler/ir/simplify.h"
#include "compiler/ir/traverse.h"
#include "compiler/schedule/region.h"
#include "support/base/arithmetic.h"
#include "support/runtime/memory.h"

namespace lw::lower {
namespace {

constexpr int64_t kMaxLinesPerIteration = 8;

/// Where the next iteration of the innermost loop that moves `start` begins. After that loop's last iteration
/// comes its first again, in the next iteration of a serial loop around it.
Expr start_of_next(const Expr& start, std::span<const Loop* const> loops) {
  const auto moves = [&](const Loop* loop) { return mentions(start, loop->var); };
  const auto inner = std::ranges::find_if(loops.rbegin(), loops.rend(), moves);
  if (inner == loops.rend()) return start;
  const Expr position = Expr::var((*inner)->var);
  Expr next = substitute(start, {{(*inner)->var, position + 1}});
  const auto outer = std::find_if(inner + 1, loops.rend(), moves);
  if (outer == loops.rend() || (*outer)->kind != LoopKind::Serial) return next;
  const Expr wrapped = substitute(start, {{(*inner)->var, 0}, {(*outer)->var, Expr::var((*outer)->var) + 1}});
  const Expr jump = simplify(wrapped - substitute(start, {{(*inner)->var, (*inner)->extent}}));
  return next + (position + 1) / (*inner)->extent * jump;
}

}  // namespace

Prefetches plan_prefetches(const PlacedBlock& placed, const Addressing& addressing) {
  const Path& path = placed.path;
  size_t end = path.size();
  while (end > 0 && (path[end - 1]->kind != LoopKind::Serial || path[end - 1]->extent <= 1)) --end;
  if (end <= attach_depth(placed)) return {};

  Prefetches plan{path[end - 1]};
  for (size_t depth = 0; depth < end; ++depth) {
    for (const Symbol tensor : path[depth]->prefetched) {
      const std::vector<Expr> loads = placed.block->loads();
      const auto load = std::ranges::find(loads, tensor, &Expr::name);
      if (load == loads.end()) continue;
      const Expr offset = addressing.flatten(placed.block->bind(*load)).arg(0);
      const Span read = span_of(offset, addressing.elements(tensor), path, depth + 1);

      Expr iteration = 0;
      int64_t iterations = 1;
      for (size_t inner = depth + 1; inner < end; ++inner) {
        iteration = iteration * path[inner]->extent + Expr::var(path[inner]->var);
        iterations *= std::max<int64_t>(path[inner]->extent, 1);
      }
      const Expr next = start_of_next(read.first, std::span(path).first(depth + 1));
      const int64_t line = LW_ALIGNMENT / size_of(load->type());
      const int64_t share = std::min(ceil_div(read.width, iterations), kMaxLinesPerIteration * line);
      for (int64_t skip = 0; skip < share; skip += line) {
        plan.statements.emplace_back(Prefetch{tensor, next + iteration * share + skip});
      }
    }
  }
  return plan;
}

}  // namespace lw::lower
