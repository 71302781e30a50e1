#include <algorithm>
#include <array>

#include "tuner/cost/features/groups.h"
#include "tuner/cost/launches.h"

namespace lw::cost {
namespace {

constexpr std::array<std::string_view, 8> kPositions = {"none",          "inner_spatial", "middle_spatial",
                                                        "outer_spatial", "inner_reduce",  "middle_reduce",
                                                        "outer_reduce",  "mixed"};

/// Where a loop lies among the spatial loops, or among the reduction loops, as one of kPositions.
size_t position_of(std::span<const Level> levels, size_t depth) {
  const bool reduces = levels[depth].loop->reduces;
  const auto is_alike = [&](const Level& level) { return level.loop->reduces == reduces; };
  const size_t inner = reduces ? 4 : 1;
  if (std::ranges::none_of(levels.subspan(depth + 1), is_alike)) return inner;
  return std::ranges::any_of(levels.first(depth), is_alike) ? inner + 1 : inner + 2;
}

void add_annotation(Row& row, std::span<const Level> levels, LoopKind kind) {
  double count = 0;
  double product = 1;
  double innermost = 0;
  size_t position = 0;
  for (size_t depth = 0; depth < levels.size(); ++depth) {
    if (levels[depth].loop->kind != kind) continue;
    position = ++count > 1 ? kPositions.size() - 1 : position_of(levels, depth);
    innermost = levels[depth].extent;
    product *= innermost;
  }
  row.group(keyword_of(kind));
  row.size("loops", count);
  row.size("product", count > 0 ? product : 0);
  row.size("innermost", innermost);
  for (size_t i = 0; i < kPositions.size(); ++i) row.flag(kPositions.at(i), i == position);
}

}  // namespace

void add_annotations(Row& row, const Statement& statement, bool is_gpu) {
  for (const LoopKind kind : {LoopKind::Vector, LoopKind::Unrolled, LoopKind::Parallel})
    add_annotation(row, statement.levels, kind);
  double virtual_threads = 1;
  for (const Level& level : statement.levels) virtual_threads *= level.loop->is_virtual ? level.extent : 1;
  row.group("gpu");
  row.mute(!is_gpu);
  row.flag("is_gpu", true);
  // Our grids and blocks have one dimension.
  row.size("block_x", extent_of(statement.levels, LoopKind::Blocks));
  for (const char* name : {"block_y", "block_z"}) row.size(name, 1);
  row.size("thread_x", extent_of(statement.levels, LoopKind::Threads));
  for (const char* name : {"thread_y", "thread_z"}) row.size(name, 1);
  row.size("virtual_threads", virtual_threads);
  row.mute(false);
}

void add_allocation(Row& row, const Statement& statement) {
  const double times = statement.entries[statement.storage_depth];
  row.group("allocation");
  row.size("bytes", statement.stored_bytes);
  row.size("elements_in_all", statement.stored_elements * times);
  row.size("outer_iterations", times);
  row.size("inner_iterations", statement.iterations() / times);
}

void add_nest(Row& row, const Statement& statement) {
  double copies = 1;
  for (const Level& level : statement.levels) {
    if (level.loop->kind == LoopKind::Unrolled && level.loop->reduces) copies *= level.extent;
  }
  row.group("nest");
  row.size("iterations", statement.iterations());
  row.size("loops", static_cast<double>(statement.levels.size()));
  // In place of Ansor's unrolling limit, since our schedules name the loops that they unroll.
  row.size("unrolled_steps", copies);
}

}  // namespace lw::cost
