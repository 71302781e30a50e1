#include <algorithm>
#include <numeric>

#include "compiler/ir/lanes.h"
#include "tuner/cost/features/groups.h"

namespace lw::cost {
namespace {

// Addresses this far apart share a set of the first-level cache.
constexpr int64_t kWayBytes = 4096;
// What leaving a loop costs, with the odd misprediction.
constexpr double kLoopExitCycles = 4;
// A sum that lives on the stack is loaded and stored at every step.
constexpr double kSpillCycles = 2;

/// The innermost loops that become straight-line code.
struct Tile {
  /// Of its outermost loop; and of the loop round which sums stay in registers, if there is one.
  size_t depth = 0;
  std::optional<size_t> sums_depth;
  double lanes = 1;
  /// Along its vector loop.
  double vectors = 1;
  double lane_use = 1;
  /// Vector statements in a whole tile, and the share of them in the mean tile.
  double statements = 1;
  double fill = 1;
  /// The share of tiles that no guard cuts, and the versions that lowering makes for the others.
  double whole_share = 1;
  double versions = 1;
  /// How many of its statements add to different sums.
  double sums = 1;
  /// The matrix instruction that it runs as, if any, and the terms that each statement then adds to a sum.
  const Instruction* instruction = nullptr;
  double terms = 1;
};

Tile tile_of(const Statement& statement, const Target& target) {
  const std::vector<Level>& levels = statement.levels;
  Tile tile{.depth = levels.size()};
  tile.lanes = target.lanes(lane_bytes(statement.block->stage.values));
  tile.lane_use = 1 / tile.lanes;
  for (; tile.depth > statement.attach_depth && is_straight(levels[tile.depth - 1]); --tile.depth) {
    const Level& level = levels[tile.depth - 1];
    if (level.loop->kind == LoopKind::Tensorized)
      tile.instruction = target.find_instruction(level.loop->instruction.str());
    if (level.loop->kind == LoopKind::Tensorized && tile.instruction != nullptr) {
      tile.terms = level.extent;
      continue;
    }
    const bool is_vector = level.loop->kind == LoopKind::Vector;
    const double width = is_vector ? tile.lanes : 1;
    const double copies = std::ceil(level.extent / width);
    const double mean = std::lerp(copies, std::ceil(level.short_extent / width), level.short_share);
    if (is_vector) {
      tile.vectors = copies;
      tile.lane_use = level.trips() / (mean * width);
    }
    tile.statements *= copies;
    tile.fill *= mean / copies;
    tile.whole_share *= 1 - level.short_share;
    if (level.short_share > 0) tile.versions *= 2;
    if (is_vector || !level.loop->reduces) tile.sums *= copies;
  }
  for (size_t depth = levels.size(); depth-- > statement.attach_depth;) {
    if (levels[depth].loop->reduces) {
      tile.sums_depth = depth;
    } else if (!is_straight(levels[depth])) {
      break;
    }
  }
  return tile;
}

/// The memory instructions of a whole tile.
struct Transfers {
  double loads = 0;
  double broadcasts = 0;
  /// Elements that a vector takes or leaves one by one.
  double gathers = 0;
  double stores = 0;
  /// Those that go with starting and finishing the sums.
  double at_end = 0;
  /// The most lines of one access that compete for a cache set.
  double set_pressure = 0;
};

double set_pressure_of(const Statement& statement, const Access& access, size_t from) {
  double most = 0;
  for (size_t depth = from; depth < statement.levels.size(); ++depth) {
    const double bytes = std::abs(access.levels[depth].stride) * access.element_bytes;
    if (bytes < kLineBytes) continue;
    const int64_t sets = kWayBytes / std::gcd(static_cast<int64_t>(std::fmod(bytes, kWayBytes)), kWayBytes);
    most = std::max(most, statement.levels[depth].extent /
                              std::min<double>(static_cast<double>(sets), kWayBytes / kLineBytes));
  }
  return most;
}

Transfers transfers_of(const Statement& statement, const Tile& tile) {
  const size_t inside = statement.levels.size();
  const bool has_vectors = tile.depth < inside && statement.levels.back().loop->kind == LoopKind::Vector;
  Transfers transfers;
  for (const Access& access : statement.accesses) {
    double count = access.levels[tile.depth].elements * access.copies;
    const bool moves = has_vectors && access.levels[inside - 1].moves;
    const bool is_dense = moves && std::abs(access.levels[inside - 1].stride) == 1;
    if (is_dense) count *= tile.vectors / statement.levels.back().trips();
    if (access.is_at_end && tile.sums_depth) {
      transfers.at_end += count;
      continue;
    }
    count /= tile.terms;
    if (access.writes) transfers.stores += access.reads && !access.is_at_end ? count / access.copies : count;
    if (access.reads) transfers.loads += count;
    if (moves && !is_dense) transfers.gathers += count;
    if (has_vectors && !moves) transfers.broadcasts += count;
    transfers.set_pressure = std::max(transfers.set_pressure, set_pressure_of(statement, access, tile.depth));
  }
  return transfers;
}

/// The issue slots of one of the tile's vector statements.
double work_of(const Statement& statement, const Tile& tile, const Target& target) {
  if (tile.instruction == nullptr) return std::max(statement.step.instructions, 1.0);
  const double vectors = static_cast<double>(tile.instruction->rows * tile.instruction->columns) / tile.lanes;
  return target.cycles_of(*tile.instruction) * target.costs.issue_width / vectors;
}

/// The least issue slots for a vector of points. It is the same with and without an instruction, so that
/// efficiency ranks all of a task's schedules as their cycles do.
double ideal_work_of(const Statement& statement) {
  constexpr double kSumBytes = 4;
  double widest = 0;
  for (const Expr& load : statement.step.loads)
    widest = std::max(widest, static_cast<double>(size_of(load.type())));
  const bool is_narrow_product =
      statement.block->stage.reduction && statement.step.loads.size() > 1 && widest < kSumBytes;
  return is_narrow_product ? widest / kSumBytes : std::max(statement.step.instructions, 1.0);
}

}  // namespace

TileCycles add_tile(Row& row, const Statement& statement, const Target& target) {
  const Tile tile = tile_of(statement, target);
  const Transfers transfers = transfers_of(statement, tile);
  const Stage& stage = statement.block->stage;
  const double work = work_of(statement, tile, target);
  const double instructions = work * tile.statements;
  const double sums = stage.reduction ? tile.sums * static_cast<double>(stage.values.size()) : 0;
  // One operand's vectors stay in registers while the other's values pass through one more.
  const double spare =
      tile.instruction != nullptr ? static_cast<double>(tile.instruction->spare_registers) : 0;
  const double registers = sums + tile.vectors + 1 + spare;
  const double spilled = tile.sums_depth ? std::max(registers - target.vector_registers, 0.0) : 0;
  const double steps = tile.statements / tile.sums;

  const double tiles = statement.entries[tile.depth];
  const double ends = tile.sums_depth ? statement.entries[*tile.sums_depth] : 0;
  const double runs = tile.depth > 0 ? statement.entries[tile.depth - 1] : 1;
  const double slots = std::max(
      {instructions + transfers.gathers, transfers.loads, target.costs.issue_width * transfers.stores});
  const double issue = (slots / target.costs.issue_width) + (spilled * steps * kSpillCycles);
  const double latency = stage.reduction ? steps * target.fma_in_flight / target.costs.issue_width : 0;
  // An edge tile has less to issue, but waits as long for each sum.
  const double edge_fill = tile.whole_share < 1 ? (tile.fill - tile.whole_share) / (1 - tile.whole_share) : 1;
  const double tile_cycles =
      std::lerp(std::max(issue * edge_fill, latency), std::max(issue, latency), tile.whole_share);
  const double end_cycles =
      ends * (transfers.at_end + (sums * (1 + statement.epilogue.instructions) / target.costs.issue_width));
  const double cycles = (tiles * (tile_cycles + 0.5)) + end_cycles + (runs * kLoopExitCycles);
  const double points =
      std::max(points_of(stage.axes) * (stage.reduction ? points_of(stage.reduction->axes) : 1), 1.0);
  const double ideal = points * ideal_work_of(statement) / (tile.lanes * target.costs.issue_width);

  row.group("tile");
  row.size("statements", tile.statements);
  row.size("vectors", tile.vectors);
  row.size("rows", tile.sums / tile.vectors);
  row.size("instructions_per_point", work);
  row.size("code", (instructions + transfers.loads + transfers.stores + transfers.at_end) * tile.versions);
  row.size("terms_per_instruction", tile.instruction != nullptr ? tile.terms : 0);
  row.size("trips", tiles / runs);
  row.flag("sums_in_registers", tile.sums_depth.has_value());
  row.size("steps_per_sum", ends > 0 ? tiles * steps / ends : 0);
  row.size("register_pressure", registers / target.vector_registers);
  row.size("spilled", spilled);
  row.size("sums_in_flight", sums / target.fma_in_flight);
  row.size("loads_per_instruction", transfers.loads / instructions);
  row.size("broadcasts_per_instruction", transfers.broadcasts / instructions);
  row.size("gathers_per_instruction", transfers.gathers / instructions);
  row.size("stores_per_instruction", transfers.stores / instructions);
  row.size("set_pressure", transfers.set_pressure);
  row.plain("lane_use", tile.lane_use);
  row.plain("fill", tile.fill);
  row.plain("edge_share", 1 - tile.whole_share);
  row.plain("edge_fill", edge_fill);
  row.plain("versions", tile.versions);
  row.plain("guards", static_cast<double>(statement.block->guards.size()));
  row.plain("selects", statement.step.selects);
  row.size("recomputation", statement.iterations() / points);
  row.plain("end_share", end_cycles / cycles);
  row.plain("efficiency", ideal / cycles);
  return {cycles, ideal};
}

}  // namespace lw::cost
