#include <algorithm>

#include "base/arithmetic.h"
#include "base/error.h"
#include "ir/traverse.h"
#include "schedule/apply_step.h"

namespace lw {
namespace {

constexpr int64_t kMaxSkew = int64_t{1} << 24;

void substitute_inside(Loop& loop, const Substitution& values) {
  for (TreeNode& node : loop.body) {
    for_each_block(node, [&](Block& block) {
      for (Expr& binding : block.bindings) binding = substitute(binding, values);
      for (Expr& guard : block.guards) guard = substitute(guard, values);
    });
  }
}

void require_plain(const Loop& loop) {
  if (loop.kind != LoopKind::Serial) fail("{} is already {}; do that last", loop.var, keyword_of(loop.kind));
}

void require_unused(const LoopTree& tree, Symbol name) {
  if (tree.has_loop(name)) fail("there is already a loop {}", name);
}

void require_size(int64_t a, int64_t b) {
  if (a > kMaxElements / std::max<int64_t>(b, 1)) fail("a loop may have at most 2^40 iterations");
}

/// The loops from the outermost of the named ones to the innermost, which must be directly nested.
std::vector<Loop*> chain_through(LoopTree& tree, const std::vector<Symbol>& names) {
  Path deepest;
  size_t top = SIZE_MAX;
  for (const Symbol name : names) {
    if (std::ranges::count(names, name) > 1) fail("{} is named twice", name);
    Path path = tree.path_to(name);
    top = std::min(top, path.size() - 1);
    if (path.size() > deepest.size()) deepest = std::move(path);
  }
  for (const Symbol name : names) {
    if (std::ranges::count(deepest, name, &Loop::var) == 0)
      fail("{} is not around {}", name, deepest.back()->var);
  }
  std::vector<Loop*> chain;
  for (size_t depth = top; depth < deepest.size(); ++depth) {
    if (!chain.empty() && chain.back()->body.size() > 1) {
      fail("another stage is computed at {}, between these loops; place it afterwards", chain.back()->var);
    }
    chain.push_back(chain.empty() ? &tree.loop(deepest[top]->var) : chain.back()->body[0].loop());
  }
  return chain;
}

std::vector<Symbol> reduction_order(const std::vector<Loop*>& chain) {
  std::vector<Symbol> order;
  for (const Loop* loop : chain) {
    if (loop->reduces) order.push_back(loop->var);
  }
  return order;
}

/// Exchanges everything but what belongs to a place in the tree.
void swap_headers(Loop& a, Loop& b) {
  std::swap(a.var, b.var);
  std::swap(a.extent, b.extent);
  std::swap(a.reduces, b.reduces);
  std::swap(a.kind, b.kind);
  std::swap(a.prefetched, b.prefetched);
}

void mark(LoopTree& tree, const std::vector<Symbol>& names, LoopKind kind) {
  for (const Symbol name : names) {
    Loop& loop = tree.loop(name);
    require_plain(loop);
    loop.kind = kind;
  }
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
  if (extent % width != 0) tree.block(loop.owner).guards.push_back(extent - 1 - whole);

  Loop inner{.var = split.inner,
             .extent = width,
             .owner = loop.owner,
             .reduces = loop.reduces,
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
    if (wanted != places[i]) swap_headers(*wanted, *places[i]);
  }
  if (reduction_order(chain) == order_before) return;
  const Stage& stage = tree.block(chain.front()->owner).stage;
  if (stage.reduction && !stage.reduction->combiner.builtin()) {
    fail("the combiner of {} may depend on the order of its values, so its reduction loops keep theirs",
         stage.name());
  }
}

void apply(LoopTree& tree, const step::Fuse& fuse) {
  const std::vector<Loop*> chain = chain_through(tree, fuse.loops);
  if (chain.size() < 2 || !std::ranges::equal(chain, fuse.loops, {}, &Loop::var)) {
    fail(
        "name two or more loops that lie directly inside each other, outermost first; reorder them if need "
        "be");
  }
  if (std::ranges::count(fuse.loops, fuse.fused) == 0) require_unused(tree, fuse.fused);

  Loop fused{.var = fuse.fused, .owner = chain[0]->owner, .reduces = chain[0]->reduces};
  int64_t inner_extent = 1;
  for (const Loop* loop : chain) {
    require_plain(*loop);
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
}

void apply(LoopTree& tree, const step::Skew& skew) {
  Loop& loop = tree.loop(skew.loop);
  const Loop& outer = tree.loop(skew.outer);
  require_plain(loop);
  if (&outer == &loop || outer.owner != loop.owner ||
      std::ranges::count(tree.path_to(loop.var), &outer) == 0) {
    fail("{} is not a loop of {} around {}", outer.var, loop.owner, loop.var);
  }
  if (loop.reduces || outer.reduces) fail("reduction loops cannot be skewed");
  const int64_t factor = number_in(skew.factor, -kMaxSkew, kMaxSkew, "the factor");
  require_size(outer.extent, std::abs(factor));

  const int64_t drift = factor * (std::max<int64_t>(outer.extent, 1) - 1);
  const Expr original = Expr::var(loop.var) - Expr::var(outer.var) * factor + std::min<int64_t>(drift, 0);
  substitute_inside(loop, {{loop.var, original}});
  std::vector<Expr>& guards = tree.block(loop.owner).guards;
  guards.push_back(original);
  guards.push_back(loop.extent - 1 - original);
  loop.extent += std::abs(drift);
}

void apply(LoopTree& tree, const step::Vectorize& vectorize) {
  mark(tree, {vectorize.loop}, LoopKind::Vector);
}

void apply(LoopTree& tree, const step::Unroll& unroll) { mark(tree, unroll.loops, LoopKind::Unrolled); }

void apply(LoopTree& tree, const step::Parallel& parallel) { mark(tree, parallel.loops, LoopKind::Parallel); }

void apply(LoopTree& tree, const step::Prefetch& prefetch) {
  tree.loop(prefetch.loop).prefetched.push_back(tree.tensor(prefetch.tensor).name);
}

}  // namespace lw
