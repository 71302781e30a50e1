// Tiles a system whose reductions run over its own earlier points, so that most terms go to a register tile.
//
//   for i:                                =>  for each tile of i:
//     X[i] = B[i] - sum(k < i) U * X[k]         for k before the tile, i in it: early[i] += U * X[k]
//                                               for i in it: X[i] = B[i] - early[i] - the tile's own terms

#include <algorithm>
#include <cmath>
#include "compiler/ir/masks.h"
#include "compiler/rules/access.h"
#include "compiler/rules/recurrences/recurrence_rules.h"
#include "compiler/rules/recurrences/wavefronts.h"
#include "compiler/rules/threads.h"
#include "support/base/error.h"

namespace lw::rules {
namespace {

/// Tiles the innermost loops that some reductions share with the rest of their system.
class TriangleTiler {
 public:
  TriangleTiler(const Draft& draft, const RecurrenceGroup::Part& part, bool needs_threads)
      : draft_(draft), name_(part.stages.back()), needs_threads_(needs_threads) {
    for (const Symbol stage : part.stages) {
      const auto [block, path] = draft.tree().find_block(stage);
      if (!runs_over_own_points(*block, path, part)) continue;
      std::vector<Header> shared;
      for (const Loop* loop : path) {
        if (loop->is_shared && (!shared.empty() || loop->var == loop_along(draft.tree(), stage, part.time)))
          shared.push_back({loop->var, loop->extent});
      }
      if (sums_.empty()) shared_ = shared;
      if (shared.back().var != shared_.back().var) continue;
      sums_.push_back(stage);
      lanes_ = draft.lanes(block->stage);
      has_own_loops_ = path[path.size() - 2]->var != shared.back().var;
      // About a third of the box round its points has terms.
      cycles_ += points_on(path) * cycles_per_point(draft, block->stage, lanes_) / 3;
    }
  }

  /// The widest tiling that is legal.
  [[nodiscard]] std::optional<std::pair<Draft, Tiling>> tile() const {
    for (size_t loops = std::min<size_t>(shared_.size(), 2); loops > 0; --loops) {
      std::pair<Draft, Tiling> result{draft_, {boolean(true)}};
      try {
        loops == 2 ? tile_two(result.first, result.second) : tile_one(result.first, result.second);
      } catch (const Error&) {
        continue;
      }
      if (Dependences(result.first.tree(), name_).fault().empty()) return result;
    }
    return std::nullopt;
  }

 private:
  [[nodiscard]] bool runs_over_own_points(const Block& block, const Path& path,
                                          const RecurrenceGroup::Part& part) const {
    constexpr int64_t kFewestTerms = 32;
    const Stage& stage = block.stage;
    if (!stage.is_in_system || !stage.reduction || reduction_of(stage).axes.size() != 1 || is_sparse(stage) ||
        reduction_of(stage).axes.front().extent < kFewestTerms)
      return false;
    const auto is_shared = [&](size_t d) {
      return d < stage.axes.size() &&
             std::ranges::any_of(
                 path,
                 [&](const Loop* loop) {
                   return loop->is_shared &&
                          std::abs(Linear::of(block.bindings[d]).slope(loop->var).value_or(0)) == 1 &&
                          Linear::of(block.bindings[d]).terms.size() == 1;
                 });
    };
    return std::ranges::any_of(part.stages, [&](Symbol writer) {
      return std::ranges::any_of(block.loads_of(draft_.tree().find_block(writer).block->stage),
                                 [&](const Expr& load) {
                                   return is_shared(dimension_along(load, reduction_of(stage).axes.front()));
                                 });
    });
  }

  /// Whether a vector of terms would have to be gathered, so that vectors had better run along the results.
  [[nodiscard]] bool reads_down_columns() const {
    const Stage& stage = draft_.tree().find_block(sums_.front()).block->stage;
    return std::ranges::any_of(stage.loads(), [&](const Expr& load) {
      return std::abs(stride_along(draft_.tree(), load, reduction_of(stage).axes.front()).value_or(2)) > 1;
    });
  }

  void precompute(Draft& draft, Tiling& tiling, Symbol loop) const {
    for (const Symbol sum : sums_) {
      const Symbol early = draft.fresh_tensor_name(sum.str() + "_early");
      draft.add(step::Precompute{sum, loop, early});
      tiling.storage.push_back({early, loop});
      tiling.short_sums.insert({sum, early.dot("before")});
      if (draft.has_stage(early.dot("before")))
        tiling.storage.push_back({early.dot("before"), shared_.back().var});
    }
  }

  void tile_one(Draft& draft, Tiling& tiling) const {
    constexpr int64_t kRowsForEachThread = 64;
    const Target& target = draft.target();
    const Header& loop = shared_.back();
    const int64_t rows = has_own_loops_ ? kJammedRows : lanes_ * (reads_down_columns() ? 2 : 1);
    // The terms of all earlier blocks are enough work to share between threads.
    const int64_t block = kRowsForEachThread * target.threads;
    if (needs_threads_ && shared_.size() == 1 && target.threads > 1 && loop.extent >= 4 * block &&
        cycles_ > kForksInWavefronts * target.costs.fork / 2) {
      const Expr size = draft.hole({HoleRole::Kind::Tile, name_}, "block", {block / 2, 2 * block}, block);
      const Symbol blocks = cut_into_tiles(draft, {loop.var}, {size}, "block").front();
      precompute(draft, tiling, blocks);
      for (const step::StoreAt& early : tiling.storage) {
        if (early.loop != blocks) continue;
        const Symbol own =
            draft.tree().find_block(early.stage).path[draft.tree().path_to(blocks).size()]->var;
        tiling.outer.insert(own.dot("chunk"));
        draft.add(step::Split{own, ceil_div(size, target.threads), own.dot("chunk"), own});
        draft.add(step::Parallel{{own.dot("chunk")}});
      }
    }
    const Expr size = draft.hole({HoleRole::Kind::Tile, name_}, "rows", {2 * rows, 4 * rows}, rows);
    precompute(draft, tiling, cut_into_tiles(draft, {loop.var}, {size}, "tile").front());
  }

  void tile_two(Draft& draft, Tiling& tiling) const {
    constexpr int64_t kSideOfBlock = 32;
    const std::vector<Symbol> loops{shared_[shared_.size() - 2].var, shared_.back().var};
    const int64_t columns = reads_down_columns() ? std::max<int64_t>(lanes_, 8) : lanes_;
    const std::vector<Expr> sizes{
        draft.hole({HoleRole::Kind::Tile, name_}, "rows", {2, 3, 4, 6, 8}, reads_down_columns() ? 4 : 3),
        draft.hole({HoleRole::Kind::Tile, name_}, "columns", {lanes_, 2 * lanes_, 3 * lanes_}, columns)};
    const std::vector<Symbol> tiles = cut_into_tiles(draft, loops, sizes, "tile");
    precompute(draft, tiling, tiles.back());
    const Expr side = draft.hole({HoleRole::Kind::Tile, name_}, "block", {16, 24, 48, 64, 96}, kSideOfBlock);
    const std::vector<Symbol> blocks =
        cut_into_tiles(draft, tiles, {ceil_div(side, sizes[0]), ceil_div(side, sizes[1])}, "block");
    if (needs_threads_ && shared_.size() == 2) run_in_wavefronts(draft, name_, blocks[0], blocks[1], cycles_);
  }

  const Draft& draft_;
  Symbol name_;
  bool needs_threads_;
  std::vector<Symbol> sums_;
  std::vector<Header> shared_;
  int64_t lanes_ = 1;
  bool has_own_loops_ = false;
  double cycles_ = 0;
};

}  // namespace

Tiling tile_triangle(Draft& draft, const RecurrenceGroup::Part& part, bool needs_threads) {
  std::optional<std::pair<Draft, Tiling>> tiled = TriangleTiler(draft, part, needs_threads).tile();
  if (!tiled) return {};
  draft = std::move(tiled->first);
  return std::move(tiled->second);
}

}  // namespace lw::rules
