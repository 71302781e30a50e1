#include "compiler/lower/passes.h"
#include "support/base/error.h"

namespace lw::lower {

void check_steps_fit(const LoopTree& tree, const Target& target) {
  for (const auto& [block, path] : tree.blocks()) {
    const Symbol stage = block->stage.name();
    if (!target.gpu && block->is_cooperative)
      fail("compute_shared {}: that is for a GPU, and the target is {}", stage, target.isa);
    if (target.gpu && block->slides) fail("compute_sliding {}: that is for a CPU", stage);
    const bool is_in_shared_loop = !path.empty() && path.front()->is_shared;
    if (target.gpu && block->is_merged && !block->stage.is_recurrence())
      fail("merge: {} shares loops with a sibling, which only a CPU can run", stage);
    if (target.gpu && is_in_shared_loop && !block->is_merged)
      fail("compute {}: on a GPU, it cannot be placed among the stages of a recurrence", stage);
    if (const int64_t threads = own_extent({block, path}, LoopKind::Threads);
        target.gpu && threads > target.gpu->max_threads)
      fail("bind_threads: a block of {} would have {} threads, but the device allows {}", stage, threads,
           target.gpu->max_threads);
    for (const Loop* loop : path) {
      if (!target.gpu && is_bound(loop->kind))
        fail("bind_{} {}: that is for a GPU, and the target is {}", keyword_of(loop->kind), loop->var,
             target.isa);
      if (target.gpu && is_in_shared_loop &&
          (loop->is_pipelined || !loop->prefetched.empty() ||
           (is_bound(loop->kind) && (loop->is_peeled() || !loop->is_shared))))
        fail("{}: on a GPU, the stages of a recurrence can only share whole blocks and threads", loop->var);
      if (target.gpu && loop->kind == LoopKind::Tensorized)
        fail("tensorize {}: that is for a CPU", loop->var);
      if (target.gpu && loop->kind == LoopKind::Parallel)
        fail("parallel {}: that is for a CPU; a GPU's schedule must use bind_blocks and bind_threads",
             loop->var);
    }
  }
}

}  // namespace lw::lower
