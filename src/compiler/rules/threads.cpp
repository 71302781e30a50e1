#include "compiler/rules/threads.h"

#include "compiler/cycles/chunks.h"

namespace lw::rules {

Expr uses_threads(Draft& draft, Symbol stage, double cycles, bool suggested) {
  // Beyond this, the holes for the number of chunks come near enough to one thread.
  constexpr double kForksInLongStage = 30;
  const Target& target = draft.target();
  if (target.threads == 1 || cycles < target.costs.fork || cycles > kForksInLongStage * target.costs.fork)
    return boolean(suggested);
  return draft.flag({HoleRole::Kind::Parallel, stage}, "threads", suggested);
}

std::optional<Symbol> distribute(Draft& draft, Symbol stage, const std::vector<Symbol>& loops, double cycles,
                                 int64_t chunks) {
  if (loops.empty()) return std::nullopt;
  const Expr is_parallel = uses_threads(draft, stage, cycles, chunks > 1);
  if (is_parallel == boolean(false)) return loops.front();
  if (chunks == 1) chunks = draft.target().threads;
  step::Parallel parallel;
  size_t last = 0;
  for (; last + 1 < loops.size() && draft.extent_of(loops[last]) < chunks; ++last) {
    chunks = ceil_div(chunks, draft.extent_of(loops[last]));
    parallel.loops.push_back(loops[last]);
  }
  const int64_t extent = draft.extent_of(loops[last]);
  const Expr parts = draft.hole({HoleRole::Kind::Parallel, stage}, "chunks",
                                ladder(std::min(extent, 4 * chunks)), std::min(extent, chunks));
  const Symbol chunk = loops[last].dot("chunk");
  draft.add(step::Split{loops[last], ceil_div(extent, parts), chunk, loops[last]});
  parallel.loops.push_back(chunk);
  draft.add(parallel, is_parallel);
  return chunk;
}

std::optional<Symbol> distribute(Draft& draft, Symbol stage, const std::vector<Symbol>& loops,
                                 double cycles) {
  return distribute(draft, stage, loops, cycles, cycles::chunks_for(draft.target(), cycles));
}

}  // namespace lw::rules
