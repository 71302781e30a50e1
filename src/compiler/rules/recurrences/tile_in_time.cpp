// Tiles the loops that carry a recurrence's dependences. The tiles on a diagonal do not depend on one
// another.
//
//   for t, i:                                    =>  for each diagonal:
//     U[t, i] = f(U[t - 1, i - 1], U[t - 1, i + 1])    parallel tile of (t, i + t) on it:
//                                                        for t, i in the tile: U[t, i] = ...

#include <algorithm>
#include <cmath>
#include "compiler/rules/access.h"
#include "compiler/rules/recurrences/recurrence_rules.h"
#include "compiler/rules/recurrences/wavefronts.h"
#include "compiler/rules/threads.h"

namespace lw::rules {
namespace {

constexpr int64_t kMostSkew = 8;
// Along each side of the grid of tiles, so that its first and last wavefronts are a small part of the work.
constexpr int64_t kTilesPerThread = 6;
constexpr int64_t kMostStepsInTile = 64;

/// The least factor by which skewing a loop along an outer one leaves no dependence running backwards in it.
std::optional<int64_t> least_skew(const Dependences& dependences, Symbol loop, Symbol along,
                                  const std::vector<Symbol>& outer) {
  for (int64_t factor = 0; factor <= kMostSkew; ++factor) {
    if (dependences.least(Expr::var(loop) + Expr::var(along) * factor, outer).value_or(0) >= 0) return factor;
  }
  return std::nullopt;
}

Expr tile_hole(Draft& draft, Symbol stage, std::string_view name, int64_t suggested, int64_t least,
               int64_t most) {
  std::vector<int64_t> sizes = ladder(most);
  std::erase_if(sizes, [&](int64_t size) { return size < least; });
  return draft.hole({HoleRole::Kind::Tile, stage}, name, sizes,
                    std::clamp<int64_t>(suggested, 1, std::max<int64_t>(most, 1)));
}

class TimeTiler {
 public:
  TimeTiler(Draft& draft, Symbol stage, Symbol time, const Dependences& dependences)
      : draft_(draft), target_(draft.target()), name_(stage), dependences_(dependences) {
    const PlacedBlock placed = draft.tree().find_block(stage);
    const Path step = loops_of_step(placed, {time});
    time_ = {time, draft.extent_of(time)};
    for (const Loop* loop : step) space_.push_back({loop->var, loop->extent});
    const Loop* vector = vector_loop_of(placed, step, dependences);
    has_vectors_ = vector != nullptr;
    is_suitable_ = !step.empty() && (vector == nullptr || vector == step.back()) &&
                   std::ranges::none_of(space_, [](const Header& loop) { return loop.extent == 1; });
    const Stage& own = placed.block->stage;
    cycles_ = points_on(placed.path) * cycles_per_point(draft, own, has_vectors_ ? draft.lanes(own) : 1);
    for (const Expr& value : own.values) point_bytes_ += 2 * size_of(value.type());
  }

  Tiling tile() && {
    if (!is_suitable_ || cycles_ < kForksInWavefronts * target_.costs.fork / 10) return {};
    std::vector<Symbol> band{time_.var};
    std::vector<int64_t> skews;
    for (const Header& loop : space_) {
      const std::optional<int64_t> skew = least_skew(dependences_, loop.var, time_.var, {});
      // Tiles of a vector loop may be too short to be cut into cases.
      const bool relies_on_cases =
          has_vectors_ && &loop == &space_.back() && dependences_.carries(loop.var, band);
      if (!skew || relies_on_cases || (band.size() > 1 && fits_cache(band.size() - 1))) break;
      band.push_back(loop.var);
      skews.push_back(*skew);
    }
    if (band.size() == 1) return {};

    Tiling tiling{draft_.flag({HoleRole::Kind::Other, name_}, "tiles_time", beats_whole_steps())};
    draft_.only_where(tiling.is_taken, [&] {
      std::vector<Expr> sizes{tile_hole(draft_, name_, "steps", suggested_steps(), 2,
                                        std::min(time_.extent, 4 * kMostStepsInTile))};
      for (size_t i = 0; i < skews.size(); ++i) {
        if (skews[i] > 0) draft_.add(step::Skew{band[i + 1], skews[i], time_.var});
        const int64_t suggested = suggested_size(i, skews.size());
        sizes.push_back(tile_hole(draft_, name_, fmt::format("tile{}", i), suggested, suggested / 8,
                                  std::min(space_[i].extent, 16 * suggested)));
      }
      const std::vector<Symbol> tiles = cut_into_tiles(draft_, band, sizes, "tile");
      run_in_wavefronts(draft_, name_, tiles[0], tiles[1], cycles_);
      if (has_vectors_ && space_.size() > 1)
        draft_.add(step::Reorder{{band[1], band[0]}},
                   draft_.flag({HoleRole::Kind::Other, name_}, "steps_inside", false));
      if (!has_vectors_) jam_rows(band);
    });
    tiling.outer = {time_.var};
    if (space_.size() > 1) tiling.outer.insert(space_[space_.size() - 2].var);
    if (!has_vectors_) tiling.outer.insert({space_.back().var, rows().dot("jam")});
    return tiling;
  }

 private:
  /// Whole steps keep the threads evenly busy, and the last cache feeds them well enough if they fit in it.
  [[nodiscard]] bool beats_whole_steps() const {
    constexpr double kForksInLongStep = 5;
    const Symbol first = space_.front().var;
    const bool has_free_rows = !dependences_.carries(first, std::array{time_.var});
    // A triangle, for one, would leave a thread with the rows that are finished.
    const bool is_uniform = dependences_.least(-Expr::var(first), {}).value_or(0) >= -kMostSkew;
    const bool has_long_steps = target_.threads == 1 || cycles_ / static_cast<double>(time_.extent) >
                                                            kForksInLongStep * target_.costs.fork;
    return !has_vectors_ || !has_free_rows || !is_uniform || !has_long_steps ||
           bytes_from(0) > static_cast<double>(target_.l3_bytes) / 4;
  }

  /// The loop just outside the innermost.
  [[nodiscard]] Symbol rows() const { return space_.size() > 1 ? space_[space_.size() - 2].var : time_.var; }

  /// Of one point of the loops before `first`, with all the loops from there on.
  [[nodiscard]] double bytes_from(size_t first) const {
    double bytes = point_bytes_;
    for (const Header& loop : std::span(space_).subspan(first)) bytes *= static_cast<double>(loop.extent);
    return bytes;
  }

  /// Whether a useful tile does, if the loops from `first` on are left whole.
  [[nodiscard]] bool fits_cache(size_t first) const {
    constexpr double kFewestRows = 8;
    return kFewestRows * bytes_from(first) <= static_cast<double>(target_.l2_bytes) / 2;
  }

  [[nodiscard]] int64_t tiles_per_side() const {
    return target_.threads == 1 ? 1 : kTilesPerThread * target_.threads;
  }

  [[nodiscard]] int64_t suggested_steps() const {
    return std::min(round_up(ceil_div(time_.extent, tiles_per_side()), kJammedRows), kMostStepsInTile);
  }

  [[nodiscard]] int64_t suggested_size(size_t position, size_t tiled) const {
    constexpr int64_t kRowsBesideOtherCuts = 8;
    const int64_t fair = ceil_div(space_[position].extent, position == 0 ? tiles_per_side() : 1);
    if (position + 1 < tiled) return std::min(fair, kRowsBesideOtherCuts);
    const double room = static_cast<double>(space_.size() == 1 ? target_.l1_bytes : target_.l2_bytes) / 2;
    const double others = std::pow(kRowsBesideOtherCuts, position);
    return std::min(fair,
                    std::max<int64_t>(static_cast<int64_t>(room / others / bytes_from(position + 1)), 2));
  }

  /// Runs several rows side by side, each far enough behind the one before.
  void jam_rows(const std::vector<Symbol>& band) {
    const Symbol columns = space_.back().var;
    std::vector<Symbol> outer{time_.var};
    for (const Header& loop : space_) outer.push_back(loop.var);
    outer.resize(outer.size() - 2);
    // A loop that has been skewed along time needs no more of that.
    const std::optional<int64_t> skew =
        outer.empty() && band.size() > 1 ? 0 : least_skew(dependences_, columns, rows(), outer);
    if (!skew) return;
    const Symbol jam = rows().dot("jam");
    draft_.add(step::Split{
        rows(), draft_.hole({HoleRole::Kind::Unroll, name_}, "jammed", ladder(2 * kJammedRows), kJammedRows),
        rows(), jam});
    if (*skew > 0) draft_.add(step::Skew{columns, *skew, jam});
    draft_.add(step::Reorder{{columns, jam}});
    draft_.add(step::Unroll{{jam}});
  }

  Draft& draft_;
  const Target& target_;
  Symbol name_;
  const Dependences& dependences_;
  Header time_;
  std::vector<Header> space_;
  bool has_vectors_ = false;
  bool is_suitable_ = false;
  double cycles_ = 0;
  /// In the two slices that a step uses.
  double point_bytes_ = 0;
};

}  // namespace

Tiling tile_in_time(Draft& draft, Symbol stage, Symbol time, const Dependences& dependences) {
  return TimeTiler(draft, stage, time, dependences).tile();
}

}  // namespace lw::rules
