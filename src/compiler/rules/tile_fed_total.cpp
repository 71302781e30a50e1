#include <algorithm>

#include "compiler/rules/access.h"
#include "compiler/rules/fused_producer.h"
#include "compiler/rules/plain_loops.h"
#include "compiler/rules/rules.h"

namespace lw::rules {

std::vector<Draft> tile_fed_total(const Draft& draft, const Block& block) {
  const Stage& stage = block.stage;
  const Target& target = draft.target();
  const std::vector<Axis> results = real_axes(stage.axes);
  if (!stage.reduction || results.size() != 1 || draft.has_loop_hints(stage)) return {};
  const Axis& channels = results.front();
  std::optional<FusedProducer> producer = FusedProducer::find(draft, stage, channels);
  if (!producer) return {};
  producer->choose(producer->gemm().rows, target);
  const cycles::Product& product = producer->product();
  // Every block reads all the rows again.
  const bool rows_stay =
      2 * producer->pixel_bytes() * static_cast<double>(product.rows) <= static_cast<double>(target.l2_bytes);
  if (!rows_stay || product.batch > 1 || product.columns < 2 * producer->width() * target.threads) return {};

  Draft next = draft;
  const Expr vectors = next.hole({HoleRole::Kind::Vector, stage.name()}, "block_vectors",
                                 cycles::tile_widths(product, target), producer->tiling().vectors);
  const Halves blocks = split(next, loop_name(stage, channels), vectors * product.lanes);
  step::Reorder order{loop_names(stage, without(stage.axes, results))};
  order.loops.push_back(blocks.outer);
  std::ranges::copy(loop_names(stage, reduction_axes(stage)), std::back_inserter(order.loops));
  order.loops.push_back(blocks.inner);
  next.add(order);
  next.add(step::Vectorize{blocks.inner});
  const double cycles =
      producer->tiling().cycles + (points_of(stage.all_axes()) / static_cast<double>(product.lanes));
  if (cycles::chunks_for(target, cycles) > 1) next.add(step::Parallel{{blocks.outer}});
  if (!next.try_add(step::ComputeAt{producer->image().name(), blocks.outer})) return {};
  producer->tile(next, vectors, blocks.outer, true);
  next.estimated_cycles += cycles - producer->cycles_saved();
  return {next};
}

}  // namespace lw::rules
