#include "compiler/schedule/legality.h"

#include <algorithm>

#include "compiler/ir/hints.h"
#include "compiler/ir/simplify.h"
#include "compiler/ir/traverse.h"
#include "compiler/schedule/dependences.h"
#include "compiler/schedule/operand_values.h"
#include "compiler/schedule/rings.h"
#include "support/base/error.h"

namespace lw::inline schedule {
namespace {

void check_loop_kinds(const PlacedBlock& placed) {
  const Stage& stage = placed.block->stage;
  int64_t copies = 1;
  for (const Loop* loop : placed.path) {
    if (loop->kind == LoopKind::Unrolled) {
      copies *= loop->extent;
    } else if (loop->is_peeled()) {
      copies *= loop->peeled_first > 0 && loop->peeled_last > 0 ? 3 : 2;
    }
    if (copies > kMaxUnrolledCopies) {
      fail("{} {}: that makes more than {} copies of {}; split the loop first, or leave others whole",
           loop->kind == LoopKind::Unrolled ? "unroll" : "peel", loop->var, kMaxUnrolledCopies, stage.name());
    }
    if (loop->is_pipelined && loop->body.size() < 2) {
      fail("pipeline {}: its stages are merged further in, so they cannot run side by side", loop->var);
    }
    if (loop->kind == LoopKind::Parallel && loop->reduces) {
      fail("parallel {}: it is a reduction loop of {}; choose a spatial loop, or rfactor it first", loop->var,
           loop->owner);
    }
    if (loop->kind != LoopKind::Vector) continue;
    if (loop != placed.path.back() || !loop->stored.empty() || loop->is_pipelined ||
        (!placed.block->is_merged && loop->body.size() > 1)) {
      fail("vectorize {}: it is not an innermost loop; reorder the loops first", loop->var);
    }
    if (loop->extent > kMaxVectorExtent && !has_long_vector(placed)) {
      fail("vectorize {}: it has more than {} iterations; split it first", loop->var, kMaxVectorExtent);
    }
    if (loop->reduces && stage.reduction && !stage.reduction->combiner.builtin()) {
      fail("vectorize {}: the combiner of {} may depend on the order of its values", loop->var, stage.name());
    }
  }
}

void check_tensorized(const LoopTree& tree, const PlacedBlock& placed) {
  const auto marked = std::ranges::find(placed.path, LoopKind::Tensorized, &Loop::kind);
  if (marked == placed.path.end()) return;
  const Loop& loop = **marked;
  const Block& block = *placed.block;
  const Instruction& instruction = instruction_named(loop.instruction.str());
  if (!loop.reduces) fail("tensorize {}: it is not a reduction loop", loop.var);
  if (loop.extent > instruction.depth)
    fail("tensorize {}: {} sums {} terms; split the loop by that", loop.var, instruction.name,
         instruction.depth);
  const Loop& columns = *placed.path.back();
  const auto is_of_tile = [&](const Loop* inner) {
    return !inner->reduces && inner->body.size() == 1 &&
           inner->kind == (inner == &columns ? LoopKind::Vector : LoopKind::Unrolled);
  };
  if (&columns == &loop || loop.body.size() > 1 || !std::all_of(marked + 1, placed.path.end(), is_of_tile))
    fail("tensorize {}: it must hold nothing but unrolled rows, round one vector loop of columns", loop.var);
  const Expr term = block.bind(block.stage.values.front());
  std::optional<Factors> factors = factors_of(block.stage, term, columns.var);
  // The rows of a grouped product seem to change with the columns, until the division by the group is worked
  // out.
  if (!factors) factors = factors_of(block.stage, simplify(term, ranges_of(placed.path)), columns.var);
  if (!factors)
    fail("tensorize {}: {} does not sum products of which just one factor changes along {}", loop.var,
         block.stage.name(), columns.var);
  if (!can_multiply(instruction, *factors, tree)) {
    fail("tensorize {}: {} multiplies {} by {} into {}{}, which may not be exact for {}", loop.var,
         instruction.name, name_of(instruction.row_type), name_of(instruction.column_type),
         name_of(instruction.sum_type), instruction.saturates_pairs ? " by way of i16" : "",
         block.stage.name());
  }
}

void check_storage_is_private(const PlacedBlock& placed) {
  if (placed.block->is_merged) return;
  if (const size_t depth = attach_depth(placed); depth > 0 && placed.path[depth - 1]->is_pipelined) {
    fail("pipeline {}: {} is computed at it, and would run beside its reader; compute it further in",
         placed.path[depth - 1]->var, placed.block->stage.name());
  }
  for (size_t depth = storage_depth(placed); depth < attach_depth(placed); ++depth) {
    const Loop& loop = *placed.path[depth];
    if (loop.kind == LoopKind::Parallel) {
      fail("parallel {}: its iterations would share the storage of {}; store that inside it", loop.var,
           placed.block->stage.name());
    }
  }
}

/// A reduction's results are worked out after its loops, when what was stored inside them is gone.
void check_results_can_read(const LoopTree& tree, const PlacedBlock& placed) {
  const Symbol name = placed.block->stage.name();
  const auto first_reduction = std::ranges::find_if(
      placed.path, [&](const Loop* loop) { return loop->reduces && loop->owner == name; });
  if (first_reduction == placed.path.end()) return;
  for (const Expr& result : placed.block->results) {
    for (const Expr& load : loads_in(result)) {
      if (tree.tensor(load.name()).role != Role::Temporary) continue;
      if (std::ranges::count(tree.find_block(load.name()).path, *first_reduction) > 0) {
        fail("{} is computed inside {}, but {} reads it after that loop; compute it further out", load.name(),
             (*first_reduction)->var, name);
      }
    }
  }
}

void check_prefetches(const LoopTree& tree, std::span<const PlacedBlock> blocks, const Loop& loop) {
  for (const Symbol tensor : loop.prefetched) {
    const auto reads_it = [&](const PlacedBlock& placed) {
      // Only a stage with loops of its own has somewhere to spread the fetches.
      return std::ranges::count(placed.path, &loop) > 0 && placed.block->reads(tensor) &&
             (!placed.block->is_merged || attach_depth(placed) < placed.path.size());
    };
    if (std::ranges::none_of(blocks, reads_it))
      fail("prefetch {0}: nothing inside {1} reads {0}", tensor, loop.var);
    if (!tree.storage.contains(tensor)) continue;
    if (std::ranges::count(tree.find_block(tensor).path, &loop) > 0) {
      fail("prefetch {0}: {0} is computed inside {1}, so there is nothing to fetch", tensor, loop.var);
    }
  }
}

/// Stages in other nests run when this one has finished, so they may read only what is left of it.
void check_later_readers(const LoopTree& tree, const PlacedBlock& placed) {
  const Block& block = *placed.block;
  const Stage& stage = block.stage;
  const auto storage = tree.storage.find(stage.name());
  if (storage == tree.storage.end() || block.slides) return;
  const std::optional<Storage::Cut>& ring = storage->second.fold;
  if (ring && !block.is_merged && (attach_depth(placed) > 0 || (stage.reduction && !stage.is_recurrence()))) {
    fail(
        "fold {}: a reduction, or a stage in another's loops, cannot be folded; compute ... at shrinks "
        "storage",
        stage.name());
  }
  const size_t depth = block.is_merged ? storage_depth(placed) : 0;
  if (!ring && depth == 0) return;
  for (const auto& [reader, path] : tree.readers_of(stage)) {
    if (reader == &block || (!path.empty() && !placed.path.empty() && path[0] == placed.path[0])) continue;
    if (depth > 0)
      fail("store {} at {}: {} reads it outside that loop", stage.name(), placed.path[depth - 1]->var,
           reader->stage.name());
    if (ring && last_slices_read(*reader, stage, ring->dimension) > ring->size)
      fail("fold {}: {} reads more than its last {} slices", stage.name(), reader->stage.name(), ring->size);
  }
}

}  // namespace

void check_legal(const LoopTree& tree) {
  const std::vector<PlacedBlock> blocks = tree.blocks();
  for (const PlacedBlock& placed : blocks) {
    check_loop_kinds(placed);
    check_tensorized(tree, placed);
    check_storage_is_private(placed);
    check_legal_on_gpu(tree, placed);
    for (const Loop* loop : placed.path) {
      if (!loop->prefetched.empty()) check_prefetches(tree, blocks, *loop);
    }
    check_results_can_read(tree, placed);
    check_later_readers(tree, placed);
  }
  // Structure alone settles every stage that neither reads nor overwrites its own values, and shares no
  // loops.
  const Loop* checked = nullptr;
  for (const auto& [block, path] : blocks) {
    if (path.empty() || path.front() == checked || !has_dependences(tree, *block)) continue;
    checked = path.front();
    const Dependences dependences(tree, block->stage.name());
    if (!dependences.fault().empty()) fail("{}", dependences.fault());
  }
}

}  // namespace lw::inline schedule
