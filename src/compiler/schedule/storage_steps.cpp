#include <algorithm>

#include "compiler/schedule/apply_step.h"
#include "support/base/error.h"

namespace lw::inline schedule {
namespace {

constexpr int64_t kMaxPanelWidth = 4096;

const Stage& temporary_stage(const LoopTree& tree, Symbol name) {
  const Stage& stage = tree.find_block(name).block->stage;
  require_temporary(tree, stage);
  return stage;
}

void require_own_storage(const LoopTree& tree, Symbol name) {
  if (tree.find_block(name).block->slides) fail("{} slides, which has decided how it is stored", name);
}

size_t dimension_of(const Stage& stage, const Expr& number) {
  return number_in(number, 0, static_cast<int64_t>(stage.axes.size()) - 1, "a dimension");
}

}  // namespace

void apply(LoopTree& tree, const step::StoreAt& store) {
  const std::vector<Symbol> outputs = temporary_stage(tree, store.stage).outputs;
  const PlacedBlock placed = tree.find_block(store.stage);
  require_own_storage(tree, store.stage);
  const size_t depth = tree.path_to(store.loop).size();
  const bool is_around = depth <= placed.path.size() && placed.path[depth - 1]->var == store.loop;
  if (!is_around ||
      (placed.block->is_merged ? !placed.path[depth - 1]->is_shared : depth > attach_depth(placed)))
    fail("{} is not computed inside that loop; use compute ... at or merge first", store.stage);
  const size_t old_depth = storage_depth(placed);
  Loop& old_site = old_depth == 0 ? tree.root : tree.loop(placed.path[old_depth - 1]->var);
  for (const Symbol output : outputs) {
    std::erase(old_site.stored, output);
    tree.loop(store.loop).stored.push_back(output);
  }
}

void apply(LoopTree& tree, const step::Layout& layout) {
  const Stage& stage = temporary_stage(tree, layout.stage);
  std::vector<size_t> order;
  order.reserve(layout.order.size());
  for (const Expr& number : layout.order) order.push_back(dimension_of(stage, number));
  if (!std::ranges::is_permutation(order, tree.storage.at(layout.stage).order)) {
    fail("name each of its {} dimensions once", stage.axes.size());
  }
  for (const Symbol output : stage.outputs) tree.storage.at(output).order = order;
}

void apply(LoopTree& tree, const step::Fold& fold) {
  const Stage& stage = temporary_stage(tree, fold.stage);
  require_own_storage(tree, fold.stage);
  const Storage::Cut ring{dimension_of(stage, fold.dimension),
                          number_in(fold.size, 1, kMaxElements, "the size")};
  for (const Symbol output : stage.outputs) tree.storage.at(output).fold = ring;
}

void apply(LoopTree& tree, const step::PadRows& pad) {
  const int64_t gap = number_in(pad.elements, 0, kMaxPanelWidth, "the gap");
  for (const Symbol output : temporary_stage(tree, pad.stage).outputs) tree.storage.at(output).row_gap = gap;
}

void apply(LoopTree& tree, const step::Pack& pack) {
  const Stage& stage = temporary_stage(tree, pack.stage);
  const Storage::Cut panel{dimension_of(stage, pack.dimension),
                           number_in(pack.width, 1, kMaxPanelWidth, "the width")};
  for (const Symbol output : stage.outputs) {
    Storage& storage = tree.storage.at(output);
    (storage.panel && storage.panel->dimension != panel.dimension ? storage.interleave : storage.panel) =
        panel;
  }
}

}  // namespace lw::inline schedule
