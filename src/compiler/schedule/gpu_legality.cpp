#include <algorithm>

#include "compiler/ir/simplify.h"
#include "compiler/ir/traverse.h"
#include "compiler/schedule/legality.h"
#include "support/base/error.h"

namespace lw::inline schedule {
namespace {

void check_bound_loops(const LoopTree& tree, const PlacedBlock& placed) {
  const Stage& stage = placed.block->stage;
  const size_t attached = attach_depth(placed);
  const auto storage = tree.storage.find(stage.name());
  const bool is_ordered = stage.is_recurrence() || (storage != tree.storage.end() && storage->second.fold);
  const Loop* serial = nullptr;
  for (const Loop* loop : std::span(placed.path).subspan(attached)) {
    if (!is_bound(loop->kind)) {
      if (loop->extent > 1) serial = loop;
      continue;
    }
    const std::string step = fmt::format("bind_{} {}", keyword_of(loop->kind), loop->var);
    if (loop->kind == LoopKind::Blocks && attached > 0)
      fail("{}: {} is computed inside another stage's block", step, stage.name());
    if (loop->kind == LoopKind::Blocks && loop->reduces)
      fail("{}: it is a reduction loop; rfactor it first", step);
    if (attached > 0 && !placed.block->is_cooperative)
      fail("{}: each thread has its own {}; place that with compute_shared", step, stage.name());
    if (loop->reduces && !stage.reduction->combiner.builtin())
      fail("{}: the combiner of {} may depend on the order of its values", step, stage.name());
    if (is_ordered && serial != nullptr)
      fail(
          "{}: it lies inside {}, whose order matters, and a GPU cannot wait between its iterations; bind "
          "only independent loops, and reorder those outermost",
          step, serial->var);
  }
}

void check_same_in_all_threads(const PlacedBlock& placed) {
  const Block& block = *placed.block;
  for (const Loop* loop : std::span(placed.path).first(attach_depth(placed))) {
    if (loop->kind != LoopKind::Threads) continue;
    const auto varies = [&](const Expr& expr) {
      return mentions(expr, loop->var) && mentions(simplify(expr, ranges_of(placed.path)), loop->var);
    };
    if (std::ranges::any_of(block.bindings, varies) || std::ranges::any_of(block.guards, varies))
      fail("bind_threads {}: the shared stage {} is already placed inside it; take this step first",
           loop->var, block.stage.name());
  }
}

void check_double_buffer(const LoopTree& tree, const PlacedBlock& placed) {
  const Symbol name = placed.block->stage.name();
  const size_t attached = attach_depth(placed);
  if (is_bound(placed.path[attached - 1]->kind) || storage_depth(placed) != attached)
    fail("double_buffer {}: it must be computed and stored at a loop whose iterations take turns", name);
  if (placed.block->stage.reduction) fail("double_buffer {}: it is a reduction", name);
  for (const Expr& load : placed.block->loads()) {
    if (tree.storage.contains(load.name()) && std::ranges::count(tree.root.stored, load.name()) == 0)
      fail("double_buffer {}: it reads {}, which is not computed an iteration ahead; inline that", name,
           load.name());
  }
}

}  // namespace

void check_legal_on_gpu(const LoopTree& tree, const PlacedBlock& placed) {
  if (std::ranges::any_of(placed.path, is_bound, &Loop::kind)) check_bound_loops(tree, placed);
  if (placed.block->is_cooperative) check_same_in_all_threads(placed);
  if (placed.block->is_double_buffered) check_double_buffer(tree, placed);
}

}  // namespace lw::inline schedule
