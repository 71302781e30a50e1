// Schedules a recurrence from its dependences, together with the stages that read it as it goes.
//
//   for t, d: H[t, d] = f(H[t - 1, d])  =>  parallel tile of d:
//   for t, d: Y[t, d] = g(H[t, d])            for t:
//                                               vector d: H[d] = f(H[d])
//                                               vector d: Y[t, d] = g(H[d])

#include <algorithm>
#include <cmath>
#include <ranges>
#include "compiler/cycles/chunks.h"
#include "compiler/ir/contraction.h"
#include "compiler/ir/masks.h"
#include "compiler/rules/access.h"
#include "compiler/rules/recurrences/recurrence_rules.h"
#include "compiler/rules/rules.h"
#include "compiler/rules/threads.h"
#include "support/runtime/memory.h"

namespace lw::rules {
namespace {

using Part = RecurrenceGroup::Part;
using IndependentAxis = RecurrenceGroup::IndependentAxis;

// In one step, so that their chains of dependences overlap in the core.
constexpr int64_t kVectorsInStep = 8;
// The processor fetches ahead only along a run of several lines.
constexpr int64_t kShortestRunBytes = int64_t{4} * LW_ALIGNMENT;
// Of sequences that share weights, which are then read once for all of them.
constexpr int64_t kMostSequencesInProduct = 48;
constexpr int64_t kLargestUnrolledRing = 4;

class RecurrenceScheduler {
 public:
  RecurrenceScheduler(Draft& draft, RecurrenceGroup group)
      : draft_(draft),
        target_(draft.target()),
        group_(std::move(group)),
        name_(group_.stages().back()),
        first_(stage_named(group_.parts.front().stages.back())),
        lanes_(draft.lanes(first_)) {
    for (const Symbol name : group_.stages()) {
      const Stage stage = stage_named(name);
      cycles_ += points_of(stage.all_axes()) * cycles_per_point(draft, stage, draft.lanes(stage));
    }
    // With the steps along its rows, a stage's vectors must take an element from each of several rows.
    const auto is_real = [](const Axis& axis) { return axis.extent > 1; };
    steps_run_along_rows_ =
        std::none_of(first_.axes.begin() + static_cast<std::ptrdiff_t>(group_.parts.front().time) + 1,
                     first_.axes.end(), is_real);
  }

  void schedule() && {
    const std::vector<Symbol> pieces = merge_parts(draft_, group_, tile_holes());
    std::set<Symbol> outer(pieces.begin(), pieces.end());
    for (const Part& part : group_.parts) outer.insert(time_of(part));
    const bool has_threads = share_out(pieces);

    const bool is_alone = group_.stages().size() == 1;
    const int64_t ring = fold_storage(draft_, group_, is_alone && pieces.empty());
    if (steps_run_along_rows_ && !pieces.empty()) store_lanes_together();
    std::vector<step::StoreAt> storage = local_storage(draft_, pieces, name_);
    const Dependences dependences(draft_.tree(), name_);
    const std::vector<StepSharing> sharings =
        has_threads ? std::vector<StepSharing>() : plan_step_sharing(draft_, name_, outer, dependences);

    const Tiling tiling = tile_steps(dependences, has_threads);
    outer.insert(tiling.outer.begin(), tiling.outer.end());
    for (step::StoreAt& store : storage) {
      if (is_read_outside(store) && !pieces.empty()) store.loop = pieces.back();
    }
    std::erase_if(storage, [&](const step::StoreAt& store) { return is_read_outside(store); });
    storage.insert(storage.end(), tiling.storage.begin(), tiling.storage.end());
    draft_.only_where(!tiling.is_taken, [&] {
      for (const StepSharing& sharing :
           tiling.is_taken == boolean(true) ? std::vector<StepSharing>() : sharings)
        outer.insert(share_step(draft_, sharing));
    });
    for (const Symbol stage : stages_in_nest()) {
      schedule_step(draft_, stage, outer, dependences,
                    tiling.short_sums.contains(stage) || is_sparse(stage_named(stage)));
      draft_.scheduled.insert(stage);
    }
    if (steps_run_along_rows_ && ring > 1 && ring <= kLargestUnrolledRing && tiling.outer.empty() &&
        tiling.storage.empty())
      unroll_steps(ring);
    for (const step::StoreAt& store : storage) draft_.add(store);
  }

 private:
  [[nodiscard]] Stage stage_named(Symbol name) const { return draft_.tree().find_block(name).block->stage; }
  [[nodiscard]] Symbol time_of(const Part& part) const {
    return loop_along(draft_.tree(), part.stages.back(), part.time);
  }
  [[nodiscard]] int64_t extent_of(const IndependentAxis& axis) const {
    return first_.axes[axis.at(first_.name())].extent;
  }

  /// As by a stage that tiling has added.
  [[nodiscard]] bool is_read_outside(const step::StoreAt& store) const {
    return std::ranges::any_of(draft_.tree().readers_of(stage_named(store.stage)),
                               [&](const PlacedBlock& reader) {
                                 return std::ranges::count(reader.path, store.loop, &Loop::var) == 0;
                               });
  }

  /// With those that steps have added.
  [[nodiscard]] std::vector<Symbol> stages_in_nest() const {
    std::vector<Symbol> stages;
    for (const auto& [block, path] : draft_.tree().nest_with(name_)) stages.push_back(block->stage.name());
    return stages;
  }

  /// Whether some tensor's elements lie side by side along the axis.
  [[nodiscard]] bool is_contiguous(const IndependentAxis& axis) const {
    return std::ranges::any_of(axis, [&](const auto& entry) {
      const Block& block = *draft_.tree().find_block(entry.first).block;
      std::vector<Expr> accesses = block.loads();
      accesses.push_back(written_element(draft_.tree(), block.stage));
      return std::ranges::any_of(accesses, [&](const Expr& access) {
        return stride_along(draft_.tree(), access, block.stage.axes[entry.second]) == 1;
      });
    });
  }

  [[nodiscard]] bool shares_weights() const {
    return std::ranges::any_of(group_.parts, [&](const Part& part) {
      return !part.is_follower && std::ranges::any_of(part.stages, [&](Symbol name) {
        return stage_named(name).reduction.has_value();
      });
    });
  }

  /// The most points of one step for which a tile's values stay in the caches.
  [[nodiscard]] double most_points_in_step() const {
    const double bytes = size_of(first_.values.front().type()) * static_cast<double>(first_.outputs.size());
    const auto runs_afterwards = [](const Part& part) { return !part.shares_steps; };
    if (std::none_of(group_.parts.begin() + 1, group_.parts.end(), runs_afterwards))
      return static_cast<double>(target_.l1_bytes) / 4 / bytes;
    return static_cast<double>(target_.l2_bytes) / 2 / bytes /
           static_cast<double>(first_.axes[group_.parts.front().time].extent);
  }

  /// From the innermost independent axis outward.
  std::vector<Expr> tile_holes() {
    double points =
        points_of(first_.axes) / static_cast<double>(first_.axes[group_.parts.front().time].extent);
    double outside = 1;
    for (const IndependentAxis& axis : group_.independent) outside *= static_cast<double>(extent_of(axis));
    points /= outside;
    double chunks_wanted = static_cast<double>(
        std::min<int64_t>(cycles::chunks_for(target_, cycles_), 2 * int64_t{target_.threads}));
    std::vector<Expr> tiles;
    for (const IndependentAxis& axis : std::views::reverse(group_.independent)) {
      const int64_t extent = extent_of(axis);
      outside /= static_cast<double>(extent);
      const int64_t fair =
          ceil_div(extent, std::max<int64_t>(std::llround(std::ceil(chunks_wanted / outside)), 1));
      int64_t unit = 1;
      int64_t size = std::min(fair, ceil_div(kVectorsInStep * lanes_, std::llround(points)));
      if (steps_run_along_rows_) {
        size = unit = tiles.empty() ? lanes_ : 1;
      } else if (is_contiguous(axis)) {
        unit = 2 * lanes_;
        const int64_t shortest = kShortestRunBytes / size_of(first_.values.front().type());
        size = round_up(
            std::min(fair, std::max<int64_t>(std::llround(most_points_in_step() / points), shortest)), unit);
      } else if (shares_weights()) {
        size = std::min(
            ceil_div(extent, std::max<int64_t>(std::llround(std::ceil(target_.threads / outside)), 1)),
            kMostSequencesInProduct);
      }
      size = std::min(size, extent);
      std::vector<int64_t> sizes =
          ladder(steps_run_along_rows_ ? std::min<int64_t>(extent / unit, 4) : extent / unit);
      for (int64_t& each : sizes) each *= unit;
      std::erase_if(sizes, [&](int64_t each) { return each > extent || each > 8 * size || 8 * each < size; });
      const std::string hole = first_.axes[axis.at(first_.name())].name.str() + ".tile";
      tiles.insert(tiles.begin(), draft_.hole({HoleRole::Kind::Tile, first_.name()}, hole, sizes, size));
      points *= static_cast<double>(size);
      chunks_wanted /= static_cast<double>(ceil_div(extent, size));
    }
    return tiles;
  }

  /// Returns whether there are tiles enough for the threads, which then need not wait for each other.
  bool share_out(const std::vector<Symbol>& pieces) {
    double count = 1;
    for (const Symbol loop : pieces) count *= static_cast<double>(draft_.extent_of(loop));
    if (target_.threads == 1 || 2 * count <= target_.threads || count == 1) return false;
    draft_.add(step::Parallel{pieces}, uses_threads(draft_, first_.name().dot("pieces"), cycles_,
                                                    cycles::chunks_for(target_, cycles_) > 1));
    return true;
  }

  /// Transposes the temporaries that only this group reads, or that are rings.
  void store_lanes_together() {
    const LoopTree& tree = draft_.tree();
    for (const Symbol name : group_.stages()) {
      const Stage stage = stage_named(name);
      const auto is_temporary = [&](Symbol output) { return tree.storage.contains(output); };
      const auto is_member = [&](const PlacedBlock& reader) {
        return group_.has(reader.block->stage.name());
      };
      if (!std::ranges::all_of(stage.outputs, is_temporary) ||
          (!tree.storage.at(name).fold && !std::ranges::all_of(tree.readers_of(stage), is_member)))
        continue;
      const Axis& lanes = stage.axes[group_.independent.back().at(name)];
      std::vector<Axis> order = without(stage.axes, {lanes});
      order.push_back(lanes);
      store_in_order(draft_, stage, order);
    }
  }

  Tiling tile_steps(const Dependences& dependences, bool has_threads) {
    if (group_.parts.size() > 1) return {};
    const Part& part = group_.parts.front();
    if (part.stages.size() > 1) return tile_triangle(draft_, part, !has_threads);
    if (has_threads || first_.reduction || steps_run_along_rows_ ||
        draft_.tree().find_block(name_).block->is_merged)
      return {};
    return tile_in_time(draft_, name_, time_of(part), dependences);
  }

  /// Each slice of a small ring then has a place of its own, which can be a register.
  void unroll_steps(int64_t ring) {
    std::set<Symbol> loops;
    for (const Part& part : group_.parts) loops.insert(time_of(part));
    for (const Symbol loop : loops) {
      draft_.add(step::Split{loop, ring, loop.dot("turn"), loop});
      draft_.add(step::Unroll{{loop}});
    }
  }

  Draft& draft_;
  const Target& target_;
  RecurrenceGroup group_;
  /// Of the last stage, which owns the shared loops.
  Symbol name_;
  /// The last stage of the first part.
  Stage first_;
  int64_t lanes_;
  double cycles_ = 0;
  bool steps_run_along_rows_ = false;
};

}  // namespace

std::vector<Draft> schedule_recurrence(const Draft& draft, const Block& block) {
  std::optional<RecurrenceGroup> group = group_ending_at(draft, block.stage.name());
  if (!group) return {};
  std::vector<Draft> result{draft};
  RecurrenceScheduler(result.front(), std::move(*group)).schedule();
  return result;
}

}  // namespace lw::rules
