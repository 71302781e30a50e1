// Computes a producer inside its readers' loops, so that its values are still in the cache when they are
// read. Its Level is a hole, and so is whether it slides.
//
//   for y, x: P[y, x] = ...                    =>  for y:
//   for y, x: R[y, x] = P[y, x] + P[y + 1, x]        for each new row r, x: P[r % 2, x] = ...
//                                                    for x: R[y, x] = P[y % 2, x] + P[(y + 1) % 2, x]

#include <algorithm>

#include "compiler/cycles/memory.h"
#include "compiler/ir/contraction.h"
#include "compiler/rules/access.h"
#include "compiler/rules/leaves/leaf.h"
#include "compiler/rules/rules.h"
#include "compiler/schedule/compute_at.h"
#include "support/base/error.h"

namespace lw::rules {
namespace {

// The search may try places that repeat a stage's work this often.
constexpr double kRepeatsWorthTrying = 10;
// A value that is inlined is never stored, and its readers in one tile share the work that they repeat.
constexpr double kInlinedRepeatsWorthTrying = 100;
// Inlining may add this many operations to a reader.
constexpr int64_t kMaxInlinedOperations = 256;
// A piece that is this much larger than the plan expects shows that the plan has misjudged an index.
constexpr double kMaxMisjudgement = 2;

Expr as_number(Level level) { return static_cast<int64_t>(level); }

class Placer {
 public:
  Placer(const Draft& draft, const Block& block, std::vector<PlacedBlock> readers)
      : draft_(draft),
        block_(block),
        stage_(block.stage),
        readers_(std::move(readers)),
        leaves_(leaves_for(draft, view_of(draft.tree(), block))) {
    const auto placement = draft.fusion.placements.find(stage_.name());
    placement_ = placement != draft.fusion.placements.end() ? placement->second : Placement{{stage_.name()}};
    is_planned_ = placement != draft.fusion.placements.end();
    find_places();
  }

  std::vector<Draft> place() && {
    const std::optional<Level> level = is_planned_ ? planned_level() : cheapest_level();
    if (!level) return {};
    Member& member = placement_.planned;
    member.level = *level;
    const Piece piece = suggested_piece();
    const std::shared_ptr<const Leaf> leaf = ranked(leaves_, piece).front();
    const bool may_move = leaf->step(piece) && !block_.is_merged;
    if (!may_move || *level != Level::Tile) member.sliding.reset();

    std::vector<Draft> result{draft_};
    Draft& next = result.front();
    const Expr hole =
        next.hole({HoleRole::Kind::Location, stage_.name()}, "location",
                  may_move ? levels_to_try() : std::vector<int64_t>(), static_cast<int64_t>(*level));
    follow_readers(next, hole);
    if (!block_.is_merged) move(next, hole);
    next.only_where(hole > as_number(Level::Inline), [&] { schedule_leaf(next, *leaf, piece, hole); });
    placement_.level = hole;
    next.fusion.placements.insert_or_assign(stage_.name(), placement_);
    return result;
  }

 private:
  struct Place {
    std::vector<ComputeSite> sites;
    Piece piece;
    /// How often the piece is computed.
    double times = 1;
  };

  [[nodiscard]] const Placement* placement_of(Symbol stage) const {
    const auto found = draft_.fusion.placements.find(stage);
    return found != draft_.fusion.placements.end() && found->second.level ? &found->second : nullptr;
  }

  void find_places() {
    const auto sites_of = [&](Symbol stage) {
      const auto found = draft_.compute_sites.find(stage);
      return found == draft_.compute_sites.end() ? Sites() : found->second;
    };
    Sites sites = sites_of(readers_.front().path.front()->owner);
    Symbol& host = placement_.planned.host;
    host = readers_.back().block->stage.name();
    if (const Placement* reader = placement_of(host);
        reader != nullptr && reader->planned.level == Level::Step)
      host = reader->planned.host;
    sites.erase(Level::Step);
    if (Sites own = sites_of(host); own.contains(Level::Step) && readers_are_in_steps())
      sites[Level::Step] = own[Level::Step];
    for (const auto& [level, loops] : sites) {
      const auto in_use =
          std::ranges::find_if(loops, [&](const ComputeSite& site) { return draft_.suggests(site.when); });
      if (std::optional<Place> place = place_at(in_use->loop)) {
        place->sites = loops;
        places_.emplace(level, std::move(*place));
      }
    }
  }

  /// Whether each reader is the host, or is computed in the host's steps.
  [[nodiscard]] bool readers_are_in_steps() const {
    const Symbol host = placement_.planned.host;
    return std::ranges::all_of(readers_, [&](const PlacedBlock& placed) {
      const Block& reader = *placed.block;
      const Placement* other = placement_of(reader.stage.name());
      if (reader.stage.name() != host)
        return other != nullptr && other->planned.level == Level::Step && other->planned.host == host;
      // A product's steps may lie inside a part of its reduction, after which its results are worked out.
      return !has_reuse(reader.stage) || Block{.results = reader.results}.loads_of(stage_).empty();
    });
  }

  [[nodiscard]] std::optional<Place> place_at(Symbol loop) const {
    Place place{.piece = Piece::whole(stage_), .times = points_on(draft_.tree().path_to(loop))};
    try {
      const std::vector<Span> region = region_read(draft_.tree(), block_, loop);
      for (size_t d = 0; d < region.size(); ++d) place.piece.extents[d] = region[d].width;
    } catch (const Error&) {
      return std::nullopt;
    }
    return place;
  }

  [[nodiscard]] bool repeats_too_much(const Place& place) const {
    return place.times * place.piece.points_along(stage_, stage_.axes) >
           kRepeatsWorthTrying * points_of(stage_.axes);
  }

  [[nodiscard]] std::optional<Level> planned_level() const {
    if (block_.is_merged) return Level::Tile;
    auto place = places_.lower_bound(placement_.planned.level);
    // The plan counts a stage in a step as repeating no work, which a misjudged index would belie.
    if (place != places_.end() && place->first == Level::Step && repeats_too_much(place->second)) ++place;
    if (place == places_.end() ||
        place->second.piece.points_along(stage_, stage_.axes) > kMaxMisjudgement * placement_.planned.points)
      return std::nullopt;
    return place->first;
  }

  /// For a producer of a stage that has made its own blocks. Nothing if it does best at the root.
  [[nodiscard]] std::optional<Level> cheapest_level() const {
    const Target& target = draft_.target();
    const auto bytes_of = [&](const Piece& piece) {
      return piece.points_along(stage_, stage_.axes) * size_of(stage_.values[0].type());
    };
    const auto computing = [&](const Piece& piece) {
      return ranked(leaves_, piece).front()->cost(piece).total();
    };
    const Piece whole = Piece::whole(stage_);
    // At the root it is written in one pass, and then read by every thread.
    const double far = bytes_of(whole) * cycles::cycles_per_handed_over_byte(bytes_of(whole), false, target);
    double least = cycles::overlapped(computing(whole), {.far = 2 * far}, target) +
                   (target.threads * (far + target.costs.fork));
    std::optional<Level> best;
    for (const auto& [level, place] : places_) {
      const double bytes = bytes_of(place.piece);
      const cycles::Traffic near =
          cycles::Traffic().add(cycles::traffic_of_reused_byte(2 * bytes, target), bytes);
      const double cycles = (place.times * cycles::overlapped(computing(place.piece), near, target)) + far;
      if (cycles < least && ranked(leaves_, place.piece).front()->step(place.piece)) {
        least = cycles;
        best = level;
      }
    }
    return best;
  }

  /// What the stage computes at a time, once a sliding one is past the first tile of its chunk.
  [[nodiscard]] Piece suggested_piece() const {
    const Member& member = placement_.planned;
    Piece piece = Piece::whole(stage_);
    if (block_.is_merged) {
      for (size_t d = 0; d < stage_.axes.size(); ++d)
        piece.extents[d] = draft_.extent_of(loop_name(stage_, stage_.axes[d]));
    } else {
      piece = places_.at(member.level).piece;
    }
    for (size_t d = 0; d < stage_.axes.size(); ++d) {
      const std::optional<size_t> cut_by = d < member.cut_by.size() ? member.cut_by[d] : std::nullopt;
      const bool is_tile = cut_by && draft_.suggests(equal(placement_.tile[*cut_by], piece.extents[d]));
      if (piece.extents[d] < stage_.axes[d].extent &&
          (!is_tile || stage_.axes[d].extent % piece.extents[d] != 0))
        piece.has_edges = true;
    }
    if (member.level == Level::Tile && member.sliding && member.sliding->is_suggested)
      piece.extents[member.sliding->dimension] = member.sliding->step;
    return piece;
  }

  [[nodiscard]] bool may_inline() const {
    int64_t operations = 0;
    for (const auto& [reader, path] : readers_) {
      for (const Expr& value : stage_.values)
        operations += value.tree_size() * std::ssize(reader->loads_of(stage_));
    }
    return !stage_.reduction && !draft_.has_loop_hints(stage_) && operations <= kMaxInlinedOperations &&
           times_read(readers_, stage_) <= kInlinedRepeatsWorthTrying;
  }

  [[nodiscard]] std::vector<int64_t> levels_to_try() const {
    std::vector<int64_t> levels{static_cast<int64_t>(Level::Root)};
    if (may_inline()) levels.push_back(static_cast<int64_t>(Level::Inline));
    for (const auto& [level, place] : places_) {
      if (!repeats_too_much(place)) levels.push_back(static_cast<int64_t>(level));
    }
    return levels;
  }

  /// Ties this stage's level to those of its readers: if one is computed for each chunk, this stage cannot be
  /// computed for each tile. An inlined stage moves with its reader, which therefore may not go further out
  /// than planned. Otherwise the producers that come next could end up inside it.
  void follow_readers(Draft& next, const Expr& level) const {
    const auto stays_within = [&](const Placement& other, Level least) {
      const Expr own = other.level.value_or(0);
      return own >= as_number(least) && own <= as_number(std::max(other.planned.level, Level::Tile));
    };
    const Symbol host = placement_.planned.host;
    const Expr is_in_step = equal(level, as_number(Level::Step));
    if (const Placement* other = placement_of(host))
      next.require(!is_in_step || stays_within(*other, Level::Tile));
    for (const auto& [reader, path] : readers_) {
      const Placement* other = placement_of(reader->stage.name());
      if (other == nullptr) continue;
      const Expr own = other->level.value_or(0);
      next.require(level > as_number(Level::Inline) || stays_within(*other, Level::Step));
      next.require(level <= as_number(Level::Step) || own <= level);
      if (reader->stage.name() != host) next.require(!is_in_step || equal(own, as_number(Level::Step)));
    }
  }

  void move(Draft& next, const Expr& level) const {
    const Symbol name = stage_.name();
    const std::optional<Sliding>& sliding = placement_.planned.sliding;
    const Expr slides = sliding ? next.flag({HoleRole::Kind::Location, name}, "slides", sliding->is_suggested)
                                : boolean(false);
    next.add(step::Inline{name}, equal(level, as_number(Level::Inline)));
    for (const auto& [each, place] : places_) {
      for (const auto& [loop, when] : place.sites) {
        const Expr is_here = equal(level, as_number(each)) && when;
        next.add(step::ComputeAt{name, loop}, each == Level::Tile ? is_here && !slides : is_here);
        if (each == Level::Tile) next.add(step::ComputeSliding{name, loop}, is_here && slides);
      }
    }
  }

  void schedule_leaf(Draft& next, const Leaf& leaf, const Piece& piece, const Expr& level) const {
    const Member& member = placement_.planned;
    Enclosure enclosure{.is_alone = false};
    if (is_planned_ && member.level == Level::Tile && places_.contains(Level::Chunk)) {
      enclosure.tile_loop = places_.at(Level::Tile).sites.front().loop;
      enclosure.chunk_loop = places_.at(Level::Chunk).sites.front().loop;
    }
    LeafLoops loops = leaf.schedule(next, piece, enclosure);
    next.note_rule(leaf.name());
    if (loops.panels && is_planned_) {
      if (const std::optional<size_t> axis = member.cut_by[position_of(stage_, loops.panels->first)])
        keep_panels_whole(next, placement_.tile[*axis], *loops.panels);
    }
    if (loops.outer.size() > 1) loops.outer.pop_back();
    if (!loops.outer.empty() && leaf.cost(Piece::whole(stage_)).cycles > draft_.target().costs.fork &&
        draft_.target().threads > 1)
      next.add(step::Parallel{loops.outer}, equal(level, as_number(Level::Root)));
    if (is_planned_ && member.level != Level::Step)
      next.compute_sites[stage_.name()] = std::move(loops.sites);
  }

  const Draft& draft_;
  const Block& block_;
  const Stage& stage_;
  std::vector<PlacedBlock> readers_;
  Leaves leaves_;
  Placement placement_;
  bool is_planned_ = false;
  std::map<Level, Place> places_;
};

}  // namespace

std::vector<Draft> place_producer(const Draft& draft, const Block& block) {
  const Stage& stage = block.stage;
  std::vector<PlacedBlock> readers = draft.tree().readers_of(stage);
  if (readers.empty() || readers.front().path.empty()) return {};
  if (!draft.fusion.placements.contains(stage.name())) {
    // Only a stage with blocks of its own takes producers that no plan has given it.
    const auto sites = draft.compute_sites.find(readers.front().path.front()->owner);
    const auto is_of_run = [&](Symbol name) { return is_computed_in_run(draft.tree(), name); };
    if (sites == draft.compute_sites.end() || draft.fusion.tiled.contains(sites->first) || has_reuse(stage) ||
        draft.has_hint(stage.name(), Hint::Kind::Root) || !std::ranges::all_of(stage.outputs, is_of_run) ||
        !draft.hinted_axes({.outputs = stage.outputs, .axes = stage.axes}, Hint::Kind::Unroll).empty()) {
      return {};
    }
  }
  return Placer(draft, block, std::move(readers)).place();
}

}  // namespace lw::rules
