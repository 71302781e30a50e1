#include <algorithm>

#include "compiler/ir/simplify.h"
#include "compiler/ir/traverse.h"
#include "compiler/schedule/apply_step.h"
#include "compiler/schedule/tree_edits.h"
#include "compiler/target/instructions.h"
#include "support/base/arithmetic.h"
#include "support/base/error.h"

namespace lw::inline schedule {
namespace {

std::vector<Symbol> reduction_order(const std::vector<Loop*>& chain) {
  std::vector<Symbol> order;
  for (const Loop* loop : chain) {
    if (loop->reduces) order.push_back(loop->var);
  }
  return order;
}

/// Where a map's index of a temporary just counts a fused loop's iterations again, has it name the loop. Once
/// the loop is split, that is too hard to see, and the region that a tile reads would come out too large.
void read_by_fused_loop(LoopTree& tree, const Loop& loop) {
  const Ranges ranges = ranges_of(tree.find_block(loop.owner).path);
  Block& block = tree.block(loop.owner);
  if (block.stage.reduction || block.stage.is_recurrence() || loop.is_shared) return;
  const Axis axis{loop.var.dot(fmt::format("%axis{}", block.loop_axes.size())), loop.extent};
  const auto renamed = [&](const Expr& load) {
    if (!load.is_load() || !tree.storage.contains(load.name())) return load;
    std::vector<Expr> indices = load.args();
    for (Expr& index : indices) {
      if (contains(index, Op::Div) && simplify(block.bind(index), ranges) == Expr::var(loop.var))
        index = axis.var();
    }
    return load.with(std::move(indices));
  };
  for (Expr& value : block.stage.values) value = rewrite(value, renamed);
  if (std::ranges::none_of(block.stage.values, [&](const Expr& value) { return mentions(value, axis.name); }))
    return;
  block.loop_axes.push_back(axis);
  block.bindings.push_back(Expr::var(loop.var));
}

/// Exchanges everything but what belongs to a place in the tree.
void swap_headers(Loop& a, Loop& b) {
  std::swap(a.var, b.var);
  std::swap(a.extent, b.extent);
  std::swap(a.reduces, b.reduces);
  std::swap(a.kind, b.kind);
  std::swap(a.instruction, b.instruction);
  std::swap(a.is_virtual, b.is_virtual);
  std::swap(a.prefetched, b.prefetched);
  std::swap(a.peeled_first, b.peeled_first);
  std::swap(a.peeled_last, b.peeled_last);
}

}  // namespace

void apply(LoopTree& tree, const step::Split& split) {
  Loop& loop = tree.loop(split.loop);
  require_plain(loop);
  const int64_t factor = number_in(split.factor, 1, kMaxElements, "the factor");
  for (const Symbol name : {split.outer, split.inner}) {
    if (name != split.loop) require_unused(tree, name);
  }
  if (split.outer == split.inner) fail("the two loops need different names");

  const int64_t extent = loop.extent;
  const int64_t width = std::clamp<int64_t>(extent, 1, factor);
  const Expr whole = Expr::var(split.outer) * width + Expr::var(split.inner);
  substitute_inside(loop, {{split.loop, whole}});
  if (extent % width != 0) add_guard(tree, loop, extent - 1 - whole);

  Loop inner{.var = split.inner,
             .extent = width,
             .owner = loop.owner,
             .reduces = loop.reduces,
             .is_shared = loop.is_shared,
             .is_pipelined = std::exchange(loop.is_pipelined, false),
             .stored = std::exchange(loop.stored, {}),
             .body = std::exchange(loop.body, {})};
  loop.var = split.outer;
  loop.extent = ceil_div(extent, width);
  loop.body.emplace_back(std::move(inner));
}

void apply(LoopTree& tree, const step::Reorder& reorder) {
  const std::vector<Loop*> chain = chain_through(tree, reorder.loops);
  const std::vector<Symbol> order_before = reduction_order(chain);
  std::vector<Loop*> places;
  std::ranges::copy_if(chain, std::back_inserter(places),
                       [&](const Loop* loop) { return std::ranges::count(reorder.loops, loop->var) > 0; });
  for (size_t i = 0; i < places.size(); ++i) {
    Loop* wanted = *std::ranges::find(places, reorder.loops[i], &Loop::var);
    if (wanted == places[i]) continue;
    require_no_sliding(*wanted);
    swap_headers(*wanted, *places[i]);
  }
  if (reduction_order(chain) == order_before) return;
  const Stage& stage = tree.block(chain.front()->owner).stage;
  if (stage.reduction && !stage.reduction->combiner.builtin()) {
    fail("the combiner of {} may depend on the order of its values, so its reduction loops keep theirs",
         stage.name());
  }
}

void apply(LoopTree& tree, const step::Fuse& fuse) {
  const std::vector<Loop*> chain = exact_chain(tree, fuse.loops);
  if (chain.size() < 2) fail("name two or more loops");
  if (std::ranges::count(fuse.loops, fuse.fused) == 0) require_unused(tree, fuse.fused);

  Loop fused{.var = fuse.fused,
             .owner = chain[0]->owner,
             .reduces = chain[0]->reduces,
             .is_shared = chain[0]->is_shared,
             .is_pipelined = chain.back()->is_pipelined};
  int64_t inner_extent = 1;
  for (const Loop* loop : chain) {
    if (loop->reduces != fused.reduces) fail("a reduction loop and a spatial loop cannot be one");
    require_size(inner_extent, loop->extent);
    inner_extent *= std::max<int64_t>(loop->extent, 1);
    fused.extent *= loop->extent;
    fused.stored.insert(fused.stored.end(), loop->stored.begin(), loop->stored.end());
    fused.prefetched.insert(fused.prefetched.end(), loop->prefetched.begin(), loop->prefetched.end());
  }
  Substitution values;
  const int64_t total = inner_extent;
  for (const Loop* loop : chain) {
    const bool is_slowest = inner_extent == total;
    inner_extent /= std::max<int64_t>(loop->extent, 1);
    const Expr steps = Expr::var(fuse.fused) / inner_extent;
    values.emplace_back(loop->var, loop->extent <= 1 ? Expr(0) : is_slowest ? steps : steps % loop->extent);
  }
  fused.body = std::move(chain.back()->body);
  substitute_inside(fused, values);
  *chain.front() = std::move(fused);

  read_by_fused_loop(tree, tree.loop(fuse.fused));
  // An attached stage may count the fused iterations again, which is hard to see once the loop is split.
  for (const PlacedBlock& placed : tree.blocks()) {
    if (attach_depth(placed) == 0 || std::ranges::count(placed.path, fuse.fused, &Loop::var) == 0) continue;
    const Ranges ranges = ranges_of(placed.path);
    for (Expr& binding : tree.block(placed.block->stage.name()).bindings) binding = simplify(binding, ranges);
  }
}

void apply(LoopTree& tree, const step::Peel& peel) {
  Loop& loop = tree.loop(peel.loop);
  loop.peeled_first = number_in(peel.first, 0, loop.extent, "the first part");
  loop.peeled_last = number_in(peel.last, 0, loop.extent - loop.peeled_first, "the last part");
}

void apply(LoopTree& tree, const step::Vectorize& vectorize) {
  mark(tree, {vectorize.loop}, LoopKind::Vector);
}

void apply(LoopTree& tree, const step::Tensorize& tensorize) {
  const Symbol instruction = std::string(instruction_named(tensorize.instruction).name);
  mark(tree, {tensorize.loop}, LoopKind::Tensorized);
  tree.loop(tensorize.loop).instruction = instruction;
}

void apply(LoopTree& tree, const step::Unroll& unroll) { mark(tree, unroll.loops, LoopKind::Unrolled); }

void apply(LoopTree& tree, const step::Parallel& parallel) { mark(tree, parallel.loops, LoopKind::Parallel); }

void apply(LoopTree& tree, const step::Prefetch& prefetch) {
  tree.loop(prefetch.loop).prefetched.push_back(tree.tensor(prefetch.tensor).name);
}

}  // namespace lw::inline schedule
