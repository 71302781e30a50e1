// Puts the vectors along the reduction, for a product whose results are too few to fill them.
//
//   for i, j < 3, k:                =>  for i by 4:
//     C[i, j] += A[i, k] * B[j, k]        for k by 8:
//                                           unroll 4 i, 3 j: sums[i, j] += A[i, k : k + 8] * B[j, k : k + 8]
//                                         unroll 4 i, 3 j: C[i, j] = the total of the lanes of sums[i, j]

#include <algorithm>
#include <numeric>

#include "compiler/rules/access.h"
#include "compiler/rules/gemm_form.h"
#include "compiler/rules/plain_loops.h"
#include "compiler/rules/rules.h"

namespace lw::rules {
namespace {

using Kind = HoleRole::Kind;

// Adding up the lanes of one sum.
constexpr double kCyclesPerTotal = 6;
constexpr double kCyclesPerStep = 0.6;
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

void tile(Draft& draft, const Stage& stage, const std::vector<Axis>& spatial,
          const std::array<Axis, 2>& tiled, const Axis& along, double cycles) {
  const Symbol name = stage.name();
  const int64_t registers = draft.target().vector_registers;
  const int64_t width = std::min<int64_t>(tiled[1].extent, 3);
  const Expr columns =
      draft.hole({Kind::Tile, name}, "columns", up_to(std::min<int64_t>(tiled[1].extent, 6)), width);
  const Expr rows = draft.hole({Kind::Tile, name}, "rows", up_to(std::min<int64_t>(tiled[0].extent, 8)),
                               std::min({tiled[0].extent, (registers - 1 - width) / width, int64_t{8}}));
  draft.require(rows * columns + minimum(rows, columns) + 1 <= registers);

  std::vector<Symbol> outer = loop_names(stage, spatial);
  std::vector<Symbol> unrolled;
  unrolled.reserve(tiled.size());
  for (const auto& [axis, size] : {std::pair(tiled[0], rows), std::pair(tiled[1], columns)}) {
    const Halves halves = split(draft, loop_name(stage, axis), size);
    std::ranges::replace(outer, loop_name(stage, axis), halves.outer);
    unrolled.push_back(halves.inner);
  }
  const Halves steps = split(draft, loop_name(stage, along), draft.lanes(stage.values[0].type()));
  step::Reorder order{outer};
  for (const Symbol loop : loop_names(stage, without(reduction_axes(stage), {along})))
    order.loops.push_back(loop);
  order.loops.insert(order.loops.end(), {steps.outer, unrolled[0], unrolled[1], steps.inner});
  draft.add(order);
  draft.add(step::Unroll{unrolled});
  draft.add(step::Vectorize{steps.inner});

  draft.estimated_cycles += cycles;
  draft.compute_sites[name] = {
      {ComputeSite{distribute(draft, name, outer, cycles::chunks_for(draft.target(), cycles)).front()}}};
  for (const Expr& load : stage.loads()) {
    if (stride_along(draft.tree(), load, along) != 1) copy_along(draft, stage, load, along);
  }
}

}  // namespace

std::vector<Draft> tile_inner_products(const Draft& draft, const Block& block) {
  const LoopTree& tree = draft.tree();
  const Stage& stage = block.stage;
  if (!has_reuse(stage) || !stage.reduction || stage.reduction->combiner.builtin() != Op::Add ||
      operation_cost(stage.values) > 1 || draft.has_loop_hints(stage) || real_axes(stage.axes).size() < 2) {
    return {};
  }
  const int64_t lanes = draft.lanes(stage.values[0].type());
  const std::vector<Axis>& reduced = stage.reduction->axes;
  const auto along = std::ranges::find_if(reduced, [&](const Axis& axis) {
    return axis.extent >= kMinVectors * lanes && std::ranges::all_of(stage.loads(), [&](const Expr& load) {
             return suits_vectors(tree, stage, load, axis);
           });
  });
  const std::vector<Axis> spatial = in_memory_order(tree, written_element(tree, stage), stage.axes);
  const std::optional<std::array<Axis, 2>> tiled = tile_axes(stage, spatial);
  if (along == reduced.end() || !tiled) return {};

  const double steps = points_of(reduced) / static_cast<double>(lanes);
  const double cycles = points_of(stage.axes) * ((kCyclesPerStep * steps) + kCyclesPerTotal);
  const std::vector<RatedGemm> rivals = rank_gemm_forms(draft, stage);
  if (rivals.empty() || cycles > rivals.front().tiling.cycles) return {};
  std::vector<Draft> result{draft};
  tile(result[0], stage, spatial, *tiled, *along, cycles);
  return result;
}

}  // namespace lw::rules
