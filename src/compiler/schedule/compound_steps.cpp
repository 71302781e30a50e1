#include <algorithm>

#include "compiler/schedule/apply_step.h"
#include "support/base/arithmetic.h"
#include "support/base/error.h"

namespace lw::inline schedule {
namespace {

constexpr int64_t kMaxParts = 4096;
constexpr int64_t kMaxOverlap = 64;

/// Computes a stage at a loop, unrolled, if it is free to move and one iteration reads at most `points` of
/// it.
bool try_to_overlap(LoopTree& tree, Symbol stage, Symbol loop, int64_t points) {
  LoopTree placed = tree;
  try {
    lw::apply(placed, step::ComputeAt{stage, loop});
  } catch (const Error&) {
    return false;
  }
  step::Unroll unroll;
  for (const Loop* around : placed.find_block(stage).path) {
    if (around->owner != stage || around->reduces) continue;
    if (around->extent > points) return false;
    points /= std::max<int64_t>(around->extent, 1);
    unroll.loops.push_back(around->var);
  }
  lw::apply(placed, unroll);
  tree = std::move(placed);
  return true;
}

}  // namespace

void apply(LoopTree& tree, const step::Tile& tile) {
  if (tile.loops.empty() || tile.loops.size() != tile.sizes.size()) fail("give one size for each loop");
  step::Reorder order;
  for (size_t i = 0; i < tile.loops.size(); ++i) {
    const Symbol loop = tile.loops[i];
    lw::apply(tree, step::Split{loop, tile.sizes[i], loop.dot("o"), loop.dot("i")});
    order.loops.insert(order.loops.begin() + static_cast<std::ptrdiff_t>(i), loop.dot("o"));
    order.loops.push_back(loop.dot("i"));
  }
  lw::apply(tree, order);
}

void move_innermost(LoopTree& tree, Symbol name) {
  const Path path = tree.find_block(tree.loop(name).owner).path;
  step::Reorder order;
  for (const Loop* loop : std::span(path).subspan(tree.path_to(name).size())) {
    if (loop->kind != LoopKind::Vector) order.loops.push_back(loop->var);
  }
  order.loops.push_back(name);
  lw::apply(tree, order);
}

void apply(LoopTree& tree, const step::UnrollAndJam& jam) {
  const Symbol copies = jam.loop.dot("jam");
  lw::apply(tree, step::Split{jam.loop, jam.factor, jam.loop, copies});
  move_innermost(tree, copies);
  lw::apply(tree, step::Unroll{{copies}});
}

void apply(LoopTree& tree, const step::SoftwarePipeline& pipeline) {
  const int64_t depth = number_in(pipeline.depth, 1, kMaxOverlap, "the depth");
  if (tree.find_block(tree.loop(pipeline.loop).owner).path.back()->var != pipeline.loop) {
    fail("it is not an innermost loop; use unroll_and_jam, or reorder the loops first");
  }
  const Symbol steps = pipeline.loop.dot("step");
  lw::apply(tree, step::Split{pipeline.loop, depth, pipeline.loop, steps});
  lw::apply(tree, step::Unroll{{steps}});

  // Readers before their producers.
  std::vector<Symbol> stages;
  for (const auto& [block, path] : tree.blocks()) stages.insert(stages.begin(), block->stage.name());
  bool overlaps = false;
  for (const Symbol stage : stages) {
    // A stencil reads a few times `depth` points; a gather may read them all, and stays where it is.
    if (!is_known_at_load(tree, stage) && try_to_overlap(tree, stage, pipeline.loop, 4 * depth))
      overlaps = true;
  }
  if (!overlaps)
    fail("no unscheduled stage feeds only this loop, so there is nothing to overlap; use split and unroll");
}

void apply(LoopTree& tree, const step::ParallelBlocks& blocks) {
  const int64_t parts = number_in(blocks.parts, 1, kMaxParts, "the number of parts");
  const int64_t each = std::max<int64_t>(ceil_div(tree.loop(blocks.loop).extent, parts), 1);
  const Symbol part = blocks.loop.dot("part");
  lw::apply(tree, step::Split{blocks.loop, each, part, blocks.loop});
  lw::apply(tree, step::Parallel{{part}});
}

void apply(LoopTree& tree, const step::ParallelRoundRobin& turns) {
  const Symbol part = turns.loop.dot("part");
  lw::apply(tree, step::Split{turns.loop, number_in(turns.parts, 1, kMaxParts, "the number of parts"),
                              turns.loop, part});
  lw::apply(tree, step::Reorder{{part, turns.loop}});
  lw::apply(tree, step::Parallel{{part}});
}

}  // namespace lw::inline schedule
