#include <algorithm>
#include <numeric>

#include "compiler/schedule/apply_step.h"
#include "compiler/schedule/tree_edits.h"
#include "support/base/error.h"

namespace lw::inline schedule {
namespace {

constexpr int64_t kMaxWidth = 16;

void bind_loops(LoopTree& tree, const std::vector<Symbol>& loops, LoopKind kind) {
  for (const Symbol loop : loops) {
    if (tree.loop(loop).extent == 0) fail("{} has no iterations", loop);
  }
  mark(tree, loops, kind);
}

Block& shared_block(LoopTree& tree, Symbol stage) {
  Block& block = tree.block(stage);
  if (!block.is_cooperative) fail("{} is not in shared memory; use compute_shared first", stage);
  return block;
}

}  // namespace

void apply(LoopTree& tree, const step::BindBlocks& bind) { bind_loops(tree, bind.loops, LoopKind::Blocks); }

void apply(LoopTree& tree, const step::BindThreads& bind) { bind_loops(tree, bind.loops, LoopKind::Threads); }

void apply(LoopTree& tree, const step::BindVirtual& bind) {
  for (const Symbol name : bind.loops) {
    if (tree.loop(name).reduces) fail("{} is a reduction loop; unroll it instead", name);
    move_innermost(tree, name);
    mark(tree, {name}, LoopKind::Unrolled);
    tree.loop(name).is_virtual = true;
  }
}

void apply(LoopTree& tree, const step::Cooperate& cooperate) {
  const Stage stage = shared_block(tree, cooperate.stage).stage;
  const int64_t width = number_in(cooperate.width, 1, kMaxWidth, "the width");
  const PlacedBlock placed = tree.find_block(cooperate.stage);
  const int64_t threads = own_extent(tree.find_block(placed.path.front()->owner), LoopKind::Threads);
  std::vector<Symbol> spatial;
  std::vector<Symbol> reducing;
  int64_t results = 1;
  for (const Loop* loop : std::span(placed.path).subspan(attach_depth(placed))) {
    (loop->reduces ? reducing : spatial).push_back(loop->var);
    if (!loop->reduces) results = element_count({results, loop->extent});
  }
  const bool deals_steps = !reducing.empty() && stage.reduction->combiner.builtin() && results < threads;
  const std::vector<Symbol>& dealt = deals_steps ? reducing : spatial;
  if (dealt.empty()) return;

  const Symbol name = stage.name();
  if (const int64_t lanes = std::gcd(width, tree.loop(dealt.back()).extent); lanes > 1 && !stage.reduction) {
    lw::apply(tree, step::Split{dealt.back(), lanes, dealt.back(), name.dot("lane")});
    lw::apply(tree, step::Vectorize{name.dot("lane")});
  }
  if (dealt.size() > 1) lw::apply(tree, step::Fuse{dealt, dealt.front()});
  lw::apply(tree, step::Split{dealt.front(), threads, name.dot("turn"), name.dot("thread")});
  lw::apply(tree, step::BindThreads{{name.dot("thread")}});
  if (tree.loop(name.dot("turn")).extent <= step::Cooperate::kMostUnrolledTurns)
    lw::apply(tree, step::Unroll{{name.dot("turn")}});
}

void apply(LoopTree& tree, const step::DoubleBuffer& buffer) {
  shared_block(tree, buffer.stage).is_double_buffered = true;
}

}  // namespace lw::inline schedule
