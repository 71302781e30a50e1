#include <algorithm>

#include "tuner/cost/features/groups.h"

namespace lw::cost {

void add_order(Row& row, const Statement& statement) {
  const Block& block = *statement.block;
  const std::span<const Level> levels = statement.levels;
  const bool is_recurrent = std::ranges::any_of(statement.step.loads, [&](const Expr& load) {
    return std::ranges::count(block.stage.outputs, load.name()) > 0;
  });
  const bool has_vectors = !levels.empty() && levels.back().loop->kind == LoopKind::Vector;
  const auto count = [&](auto holds) {
    return static_cast<double>(std::ranges::count_if(levels, holds, &Level::loop));
  };

  row.group("order");
  row.flag("recurrent", is_recurrent);
  // Each point may then have to wait for the one before it.
  row.flag("scalar_recurrence", is_recurrent && !has_vectors);
  row.flag("long_vector", has_vectors && levels.back().extent > kLongestUnrolledVector);
  row.flag("folded", statement.is_folded);
  row.flag("slides", block.slides);
  row.flag("merged", block.is_merged);
  row.flag("attached", !statement.is_root);
  row.flag("bounded_axes", block.stage.has_bounds());
  row.plain("peeled_loops", count([](const Loop* loop) { return loop->is_peeled(); }));
  row.plain("pipelined_loops", count([](const Loop* loop) { return loop->is_pipelined; }));
  row.size("points_per_visit", statement.iterations() / statement.entries[statement.attach_depth]);
}

}  // namespace lw::cost
