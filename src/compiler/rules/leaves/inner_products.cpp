// Puts the vectors along the reduction, for a product whose results are too few to fill them.
//
//   for i, j < 3, k:                =>  for i by 4:
//     C[i, j] += A[i, k] * B[j, k]        for k by 8:
//                                           unroll 4 i, 3 j: sums[i, j] += A[i, k : k + 8] * B[j, k : k + 8]
//                                         unroll 4 i, 3 j: C[i, j] = the total of the lanes of sums[i, j]

#include <algorithm>
#include <numeric>

#include "compiler/ir/contraction.h"
#include "compiler/rules/access.h"
#include "compiler/rules/leaves/leaf.h"
#include "compiler/rules/threads.h"

namespace lw::rules {
namespace {

using Kind = HoleRole::Kind;

constexpr int64_t kMinVectors = 4;

/// Whether a load is contiguous along an axis, or is of a constant that can be copied so.
bool suits_vectors(const LoopTree& tree, const Stage& stage, const Expr& load, const Axis& axis) {
  if (stride_along(tree, load, axis) == 1) return true;
  return is_known_at_load(tree, load.name()) && std::ranges::count(load.args(), axis.var()) == 1 &&
         std::ranges::count(stage.loads(), load.name(), &Expr::name) == 1;
}

void copy_along(Draft& draft, const Stage& stage, const Expr& load, const Axis& axis) {
  std::vector<size_t> order(load.args().size());
  std::iota(order.begin(), order.end(), 0);
  std::ranges::stable_partition(order, [&](size_t d) { return load.arg(d) != axis.var(); });
  const Symbol copy = draft.fresh_tensor_name(load.name().str() + "_rows");
  draft.add(step::CacheRead{load.name(), stage.name(), copy});
  draft.add(step::Layout{copy, {order.begin(), order.end()}});
  draft.scheduled.insert(copy);
}

/// The innermost axis, and the next of which no load has both: a tile over the two reuses every load.
std::optional<std::array<Axis, 2>> tile_axes(const Stage& stage, const std::vector<Axis>& in_order) {
  const std::vector<Expr> loads = stage.loads();
  const auto partner = std::ranges::find_if(in_order.rbegin() + 1, in_order.rend(), [&](const Axis& axis) {
    return axis.extent > 1 && std::ranges::none_of(loads, [&](const Expr& load) {
             return mentions(load, axis.name) && mentions(load, in_order.back().name);
           });
  });
  if (partner == in_order.rend()) return std::nullopt;
  return {{*partner, in_order.back()}};
}

class InnerProductsLeaf : public Leaf {
 public:
  InnerProductsLeaf(const Draft& draft, const StageView& view, std::array<Axis, 2> tiled, Axis along)
      : target_(draft.target()),
        view_(view),
        tiled_(std::move(tiled)),
        along_(std::move(along)),
        lanes_(draft.lanes(view.stage)) {}

  [[nodiscard]] std::string_view name() const override { return "inner products"; }

  [[nodiscard]] bool has_own_blocks() const override { return true; }

  [[nodiscard]] LeafCost cost(const Piece& piece) const override {
    // A tile is at the limit of the load ports, which it does not quite reach.
    constexpr double kHeadroom = 1.15;
    const Stage& stage = view_.stage;
    const auto [rows, columns] = suggested_tile(piece);
    const auto sums = static_cast<double>(rows * columns);
    const double step = std::max(
        cycles::cycles_for({.arithmetic = sums, .loads = static_cast<double>(rows + columns)}, target_),
        cycles::sum_latency(target_));
    const double steps = piece.points_along(stage, reduction_axes(stage)) / static_cast<double>(lanes_);
    // The lanes of each sum are added up by halves.
    const double total = 2 * std::log2(static_cast<double>(lanes_));
    return {.cycles = piece.points_along(stage, stage.axes) * ((kHeadroom * step * steps / sums) + total),
            .instructions = sums * total};
  }

  LeafLoops schedule(Draft& draft, const Piece& piece, const Enclosure& enclosure) const override {
    const Stage& stage = view_.stage;
    const Symbol name = stage.name();
    const auto [height, width] = suggested_tile(piece);
    const Expr columns =
        draft.hole({Kind::Tile, name}, "columns", up_to(std::min<int64_t>(tiled_[1].extent, 6)), width);
    const Expr rows =
        draft.hole({Kind::Tile, name}, "rows", up_to(std::min<int64_t>(tiled_[0].extent, 8)), height);
    draft.require(rows * columns + minimum(rows, columns) + 1 <= target_.vector_registers);

    std::vector<Symbol> outer = loop_names(stage, view_.order);
    std::vector<Symbol> unrolled;
    unrolled.reserve(tiled_.size());
    for (const auto& [axis, size] : {std::pair(tiled_[0], rows), std::pair(tiled_[1], columns)}) {
      const Halves halves = split(draft, loop_name(stage, axis), size);
      std::ranges::replace(outer, loop_name(stage, axis), halves.outer);
      unrolled.push_back(halves.inner);
    }
    const Halves steps = split(draft, loop_name(stage, along_), lanes_);
    step::Reorder order{outer};
    for (const Symbol loop : loop_names(stage, without(reduction_axes(stage), {along_})))
      order.loops.push_back(loop);
    order.loops.insert(order.loops.end(), {steps.outer, unrolled[0], unrolled[1], steps.inner});
    draft.add(order);
    draft.add(step::Unroll{unrolled});
    draft.add(step::Vectorize{steps.inner});
    for (const Expr& load : stage.loads()) {
      if (stride_along(draft.tree(), load, along_) != 1) copy_along(draft, stage, load, along_);
    }
    const std::optional<Symbol> chunk =
        enclosure.is_alone ? distribute(draft, name, outer, cost(piece).cycles) : std::nullopt;
    return chunk ? LeafLoops{.sites = {{Level::Tile, {{*chunk}}}}} : LeafLoops{};
  }

 private:
  [[nodiscard]] std::pair<int64_t, int64_t> suggested_tile(const Piece& piece) const {
    const int64_t width = std::min<int64_t>(piece.along(view_.stage, tiled_[1]), 3);
    return {std::min({piece.along(view_.stage, tiled_[0]), (target_.vector_registers - 1 - width) / width,
                      int64_t{8}}),
            width};
  }

  const Target& target_;
  StageView view_;
  /// The rows and the columns of a tile.
  std::array<Axis, 2> tiled_;
  Axis along_;
  int64_t lanes_;
};

}  // namespace

void add_inner_products(Leaves& leaves, const Draft& draft, const StageView& view) {
  const Stage& stage = view.stage;
  if (!has_reuse(stage) || !stage.reduction || stage.reduction->combiner.builtin() != Op::Add ||
      operation_cost(stage.values) > 1 || draft.has_loop_hints(stage)) {
    return;
  }
  const std::vector<Axis>& reduced = stage.reduction->axes;
  const auto along = std::ranges::find_if(reduced, [&](const Axis& axis) {
    return axis.extent >= kMinVectors * draft.lanes(stage) &&
           std::ranges::all_of(stage.loads(), [&](const Expr& load) {
             return suits_vectors(draft.tree(), stage, load, axis);
           });
  });
  const std::optional<std::array<Axis, 2>> tiled = tile_axes(stage, view.order);
  if (along != reduced.end() && tiled)
    leaves.push_back(std::make_shared<InnerProductsLeaf>(draft, view, *tiled, *along));
}

}  // namespace lw::rules
