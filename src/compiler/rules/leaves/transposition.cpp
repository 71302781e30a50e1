// Tiles a map that reads across the direction in which it writes, so that it uses whole cache lines.
//
//   for i, j: T[i, j] = A[j, i]  =>  parallel i by 64: for j by 64:
//                                      Tile = A[j : j + 64, i : i + 64]
//                                      for 64 i: T[i, j : j + 64] = a column of Tile

#include <algorithm>

#include "compiler/cycles/chunks.h"
#include "compiler/rules/access.h"
#include "compiler/rules/leaves/stream_plan.h"
#include "compiler/rules/threads.h"

namespace lw::rules {
namespace {

class TranspositionLeaf : public Leaf {
 public:
  TranspositionLeaf(const Draft& draft, const StageView& view, Symbol source, Axis read)
      : view_(view), source_(source), read_(std::move(read)) {
    const auto lanes = static_cast<double>(draft.lanes(view.stage));
    // Each element is loaded from the tile on its own, and there is the copy that makes the tile.
    cycles::Work vector = arithmetic_of_term(view.stage, draft.lanes(view.stage));
    vector.add({.arithmetic = lanes,
                .loads = (2 * lanes) + static_cast<double>(view.stage.loads().size()),
                .stores = 2});
    cycles_per_element_ = cycles::cycles_for(vector, draft.target()) / lanes;
  }

  [[nodiscard]] std::string_view name() const override { return "transposition"; }

  [[nodiscard]] LeafCost cost(const Piece& piece) const override {
    return {.cycles = cycles_per_element_ * piece.points_along(view_.stage, view_.stage.axes)};
  }

  LeafLoops schedule(Draft& draft, const Piece& piece, const Enclosure& enclosure) const override {
    const Stage& stage = view_.stage;
    const Symbol name = stage.name();
    const Axis& written = view_.order.back();
    const Halves rows = split(draft, loop_name(stage, read_),
                              draft.hole({HoleRole::Kind::Tile, name}, "rows", {16, 32, 64, 128}, kFarApart));
    const Halves columns =
        split(draft, loop_name(stage, written),
              draft.hole({HoleRole::Kind::Vector, name}, "columns", {16, 32, 64}, kFarApart));
    std::vector<Symbol> tiles = loop_names(stage, without(view_.order, {read_, written}));
    tiles.push_back(rows.outer);
    step::Reorder order{tiles};
    order.loops.insert(order.loops.end(), {columns.outer, rows.inner, columns.inner});
    draft.add(order);
    draft.add(step::Vectorize{columns.inner});
    if (!draft.tree().storage.contains(source_)) copy_tiles(draft, columns.outer);
    if (!enclosure.is_alone) return {};
    const double cycles = cost(piece).cycles;
    draft.add(step::Parallel{tiles},
              uses_threads(draft, name, cycles, cycles::chunks_for(draft.target(), cycles) > 1));
    return {.sites = {{Level::Tile, {{columns.outer}}}}};
  }

 private:
  /// Rows that are a power of two apart share a few sets of the cache; those of a dense copy do not.
  void copy_tiles(Draft& draft, Symbol loop) const {
    const Symbol copy = draft.fresh_tensor_name(source_.str() + "_tile");
    draft.add(step::CacheRead{source_, view_.stage.name(), copy});
    const Stage copying = draft.tree().find_block(copy).block->stage;
    store_in_order(draft, copying, in_memory_order(draft.tree(), copying.values[0], copying.axes));
    draft.add(step::ComputeAt{copy, loop});
    stream_plainly(draft, copy);
  }

  StageView view_;
  Symbol source_;
  /// The axis along which the source is contiguous.
  Axis read_;
  double cycles_per_element_ = 0;
};

}  // namespace

void add_transposition(Leaves& leaves, const Draft& draft, const StageView& view) {
  const LoopTree& tree = draft.tree();
  const Stage& stage = view.stage;
  const std::optional<Expr> source = largest_load(tree, stage);
  if (stage.reduction || stage.axes.size() < 2 || draft.has_loop_hints(stage) || !source ||
      is_known_at_load(tree, source->name()))
    return;
  if (std::ranges::count(stage.loads(), source->name(), &Expr::name) > 1 || contains(*source, Op::CheckIndex))
    return;
  const Axis& written = view.order.back();
  const Axis read = in_memory_order(tree, *source, stage.axes).back();
  if (read.name != written.name && std::min(read.extent, written.extent) >= kFarApart &&
      stride_along(tree, *source, read) == 1 &&
      stride_along(tree, *source, written).value_or(0) >= kFarApart) {
    leaves.push_back(std::make_shared<TranspositionLeaf>(draft, view, source->name(), read));
  }
}

}  // namespace lw::rules
