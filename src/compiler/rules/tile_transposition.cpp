// Tiles a map that reads across the direction in which it writes, so that it uses whole cache lines.
//
//   for i, j: T[i, j] = A[j, i]  =>  parallel i by 64: for j by 64:
//                                      Tile = A[j : j + 64, i : i + 64]
//                                      for 64 i: T[i, j : j + 64] = a column of Tile

#include <algorithm>

#include "compiler/rules/access.h"
#include "compiler/rules/plain_loops.h"
#include "compiler/rules/rules.h"

namespace lw::rules {
namespace {

// Below this, the lines that a row of results reads stay in the first-level cache for the next row.
constexpr int64_t kMinExtent = 64;
constexpr double kCyclesPerElement = 2;

}  // namespace

std::vector<Draft> tile_transposition(const Draft& draft, const Block& block) {
  const LoopTree& tree = draft.tree();
  const Stage& stage = block.stage;
  const std::optional<Expr> source = largest_load(tree, stage);
  if (stage.reduction || stage.axes.size() < 2 || draft.has_loop_hints(stage) || !source ||
      is_known_at_load(tree, source->name()))
    return {};
  if (std::ranges::count(stage.loads(), source->name(), &Expr::name) > 1 || contains(*source, Op::CheckIndex))
    return {};
  std::vector<Axis> outer = in_memory_order(tree, written_element(tree, stage), stage.axes);
  const Axis written = outer.back();
  const Axis read = in_memory_order(tree, *source, stage.axes).back();
  if (read.name == written.name || std::min(read.extent, written.extent) < kMinExtent ||
      stride_along(tree, *source, read) != 1 ||
      stride_along(tree, *source, written).value_or(0) < kMinExtent) {
    return {};
  }
  std::erase_if(outer, [&](const Axis& axis) { return axis.name == read.name || axis.name == written.name; });

  std::vector<Draft> result{draft};
  Draft& next = result[0];
  const Symbol name = stage.name();
  const Halves rows = split(next, loop_name(stage, read),
                            next.hole({HoleRole::Kind::Tile, name}, "rows", {16, 32, 64, 128}, 64));
  const Halves columns = split(next, loop_name(stage, written),
                               next.hole({HoleRole::Kind::Vector, name}, "columns", {16, 32, 64}, 64));
  std::vector<Symbol> tiles = loop_names(stage, outer);
  tiles.push_back(rows.outer);
  step::Reorder order{tiles};
  order.loops.insert(order.loops.end(), {columns.outer, rows.inner, columns.inner});
  next.add(order);
  next.add(step::Vectorize{columns.inner});
  const double cycles = kCyclesPerElement * points_of(stage.axes);
  next.estimated_cycles += cycles;
  if (cycles::chunks_for(draft.target(), cycles) > 1) next.add(step::Parallel{tiles});
  next.compute_sites[name] = {{ComputeSite{columns.outer}}};
  if (tree.storage.contains(source->name())) return result;

  // Rows that are a power of two apart share a few sets of the cache; those of a dense copy do not.
  const Symbol copy = next.fresh_tensor_name(source->name().str() + "_tile");
  next.add(step::CacheRead{source->name(), name, copy});
  const Stage copying = next.tree().find_block(copy).block->stage;
  store_in_order_of(next, copying, copying.values[0]);
  next.add(step::ComputeAt{copy, columns.outer});
  vectorize_in_memory_order(next, copying);
  next.scheduled.insert(copy);
  return result;
}

}  // namespace lw::rules
