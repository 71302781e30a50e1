// The steps that move a stage into its readers' loops.

#include "compiler/schedule/compute_at.h"

#include <algorithm>
#include <bit>

#include "compiler/ir/simplify.h"
#include "compiler/ir/traverse.h"
#include "compiler/schedule/apply_step.h"
#include "compiler/schedule/tree_edits.h"
#include "support/base/error.h"

namespace lw::inline schedule {
namespace {

/// What an index takes in all the threads of a block. It may reach past the tensor's end, so that the threads
/// of an edge tile can read their whole share unchecked.
Span span_in_block(const Expr& index, int64_t extent, Path path, size_t depth) {
  const auto is_outer = [](const Loop* loop) { return loop->kind != LoopKind::Threads; };
  depth -= std::ranges::stable_partition(std::span(path).first(depth), is_outer).size();
  const bool is_from_data = contains(index, Op::Load) || contains(index, Op::CheckIndex);
  return span_of(index, is_from_data ? extent : kMaxElements, path, depth);
}

void place_at(LoopTree& tree, Block block, Symbol site, const std::vector<Span>& region) {
  const Stage stage = block.stage;

  Shape extents = extents_of(stage.all_axes());
  block.bindings.assign(extents.size(), 0);
  Ranges ranges = ranges_of(tree.path_to(site));
  for (size_t d = 0; d < region.size(); ++d) {
    const Symbol loop = stage.name().dot(stage.axes[d].name.str());
    const Expr index = region[d].first + Expr::var(loop);
    ranges.set(loop, {0, region[d].width - 1});
    for (const Expr& guard : {index, extents[d] - 1 - index, region[d].last - index}) {
      if (ranges.of(guard).lo < 0) block.guards.push_back(simplify(guard));
    }
    block.bindings[d] = region[d].first;
    extents[d] = region[d].width;
  }

  TreeNode nest = nest_with_new_names(tree, std::move(block), extents);
  Loop& loop = tree.loop(site);
  loop.body.insert(child_with(loop, [&](const Block& reader) { return !reader.loads_of(stage).empty(); }),
                   std::move(nest));
  loop.stored.insert(loop.stored.end(), stage.outputs.begin(), stage.outputs.end());
}

/// Each iteration relies on the one before it, so the loop must run from its first iteration, and in order.
void require_can_slide(const LoopTree& tree, const Path& path) {
  const Loop& loop = *path.back();
  if (path.size() < 2) fail("the values need a loop around {} to be stored at; split it first", loop.var);
  if (loop.is_shared) fail("{} is a merged loop", loop.var);
  if (std::ranges::any_of(path, [&](const Loop* each) { return each->reduces && each->owner == loop.owner; }))
    fail("{} is part of a reduction; use compute ... at", loop.var);
  for (const Expr& guard : tree.find_block(loop.owner).block->guards) {
    if (!never_decreases(-guard, loop.var))
      fail(
          "{} might not start at its first iteration, as after a reversal, a skew or another stage's "
          "sliding; "
          "use compute ... at",
          loop.var);
  }
}

/// The one dimension in which a region moves as the loop runs, if it moves.
std::optional<size_t> moving_dimension(const std::vector<Span>& region, Symbol loop) {
  std::optional<size_t> moving;
  for (size_t d = 0; d < region.size(); ++d) {
    const auto& [first, last, width] = region[d];
    if (!mentions(first, loop) && !mentions(last, loop)) continue;
    if (moving) fail("what {} reads moves in two dimensions; use compute ... at", loop);
    if (!never_decreases(first, loop) || !never_decreases(last, loop))
      fail("what {} reads does not move steadily forward; use compute ... at", loop);
    moving = d;
  }
  return moving;
}

}  // namespace

std::vector<Span> region_read(const LoopTree& tree, const Block& block, Symbol loop) {
  const Stage& stage = block.stage;
  const size_t depth = tree.path_to(loop).size();
  const std::vector<PlacedBlock> readers = tree.readers_of(stage);
  if (readers.empty()) fail("nothing reads {}", stage.name());
  std::vector<Span> region;
  for (const auto& [reader, path] : readers) {
    if (path.size() < depth || path[depth - 1]->var != loop) {
      fail("{} reads it outside that loop; place {} first, or choose a loop around both",
           reader->stage.name(), reader->stage.name());
    }
    for (const Expr& load : reader->loads_of(stage)) {
      for (size_t d = 0; d < stage.axes.size(); ++d) {
        const int64_t extent = stage.axes[d].extent;
        const Expr index = reader->bind(load.arg(d));
        const Span span = block.is_cooperative ? span_in_block(index, extent, path, depth)
                                               : span_of(index, extent, path, depth, reader->guards);
        if (d == region.size()) region.push_back(span);
        region[d] = merged(region[d], span, extent);
      }
    }
  }
  return region;
}

void apply(LoopTree& tree, const step::ComputeAt& compute) {
  const Block block = take_block(tree, compute.stage);
  place_at(tree, block, compute.loop, region_read(tree, block, compute.loop));
}

void apply(LoopTree& tree, const step::ComputeShared& compute) {
  Block block = take_block(tree, compute.stage);
  block.is_cooperative = true;
  place_at(tree, block, compute.loop, region_read(tree, block, compute.loop));
}

void apply(LoopTree& tree, const step::ComputeSliding& compute) {
  Block block = take_block(tree, compute.stage);
  const Stage& stage = block.stage;
  const Path path = tree.path_to(compute.loop);
  require_can_slide(tree, path);
  const Symbol around = path[path.size() - 2]->var;
  const std::vector<Span> region = region_read(tree, block, compute.loop);
  const Expr iteration = Expr::var(compute.loop);
  if (const std::optional<size_t> d = moving_dimension(region, compute.loop)) {
    const auto& [first, last, width] = region[*d];
    const Expr kept = simplify(substitute(last, {{compute.loop, iteration - 1}}) + 1 - first);
    const Expr position = Expr::var(stage.name().dot(stage.axes[*d].name.str()));
    block.guards.push_back(simplify(position - kept * minimum(iteration, 1)));
    // A power of two makes finding a slice of the ring a matter of masking.
    const auto ring = static_cast<int64_t>(std::bit_ceil(static_cast<std::uint64_t>(width)));
    for (const Symbol output : stage.outputs) tree.storage.at(output).fold = {*d, ring};
  } else {
    block.guards.push_back(-iteration);
  }
  block.slides = true;
  place_at(tree, block, compute.loop, region);
  tree.loop(compute.loop).has_sliding_stage = true;
  for (const Symbol output : stage.outputs) {
    std::erase(tree.loop(compute.loop).stored, output);
    tree.loop(around).stored.push_back(output);
  }
}

}  // namespace lw::inline schedule
