// Tiles a stage, so that the producers in its group can be computed a tile at a time (place_producer.cpp).
//
//   for y, x: P[y, x] = ...                    =>  parallel chunk of rows:
//   for y, x: R[y, x] = P[y, x] + P[y + 1, x]        for tile of 4 rows:
//                                                      for 5 y, x: P[y, x] = ...
//                                                      for 4 y, x: R[y, x] = P[y, x] + P[y + 1, x]

#include <algorithm>

#include "compiler/rules/access.h"
#include "compiler/rules/fusion/search_groups.h"
#include "compiler/rules/rules.h"
#include "compiler/rules/threads.h"

namespace lw::rules {
namespace {

// The search gets other sketches for a group that takes this share of the time...
constexpr double kShareWorthExploring = 0.1;
// ...and for a leaf that the model puts within this factor of the best.
constexpr double kSlowdownWorthExploring = 2;
constexpr size_t kMaxLeavesExplored = 3;

/// Makes the loops over the chunks and the tiles of a group.
class RootTiler {
 public:
  RootTiler(Draft& draft, const Pipeline::Node& root, const Group& group)
      : draft_(draft),
        root_(root),
        stage_(root.view.stage),
        group_(group),
        sizes_(group.tile.begin(), group.tile.end()) {
    for (const size_t axis : root.tiled_axes) {
      // The tiles of a reduction follow each other, so it is cut only if they are the ones in a chunk.
      if (axis < stage_.axes.size() || axis == group.serial_axis) tiled_.push_back(axis);
    }
  }

  void tile() && {
    const Symbol name = stage_.name();
    for (const Step& step : root_.reindexing) draft_.add(step);
    draft_.fusion.tiled.insert(name);
    add_holes();
    const std::vector<Symbol> loops = cut(stage_, root_.axes);
    for (const Member& member : group_.members) {
      draft_.fusion.placements.emplace(member.stage, Placement{member, sizes_});
      if (!draft_.tree().storage.contains(member.stage)) merge(member.stage, loops);
    }
    draft_.add(step::Parallel{{loops.begin(), loops.end() - 1}},
               uses_threads(draft_, name, group_.cycles * (group_.is_parallel ? draft_.target().threads : 1),
                            group_.is_parallel));

    const Enclosure enclosure{
        .is_alone = false, .tile_loop = loops.back(), .chunk_loop = loops[loops.size() - 2]};
    const Piece piece{group_.tile, !draft_.tree().find_block(name).block->guards.empty()};
    const std::shared_ptr<const Leaf> leaf = ranked(root_.leaves, piece).front();
    LeafLoops inside = leaf->schedule(draft_, piece, enclosure);
    draft_.note_rule(leaf->name());
    if (inside.panels)
      keep_panels_whole(draft_, sizes_[position_of(stage_, inside.panels->first)], *inside.panels);
    inside.sites[Level::Tile] = {{loops.back()}};
    inside.sites[Level::Chunk] = {{enclosure.chunk_loop}};
    draft_.compute_sites[name] = std::move(inside.sites);
  }

 private:
  void add_holes() {
    const Symbol name = stage_.name();
    for (const size_t axis : tiled_) {
      sizes_[axis] = draft_.hole({HoleRole::Kind::Tile, name}, root_.axes[axis].name.str() + ".tile",
                                 tile_sizes_for(root_, axis, draft_.target()), group_.tile[axis]);
    }
    if (group_.serial_axis >= stage_.axes.size()) return;
    const int64_t most =
        std::min(root_.axes[group_.serial_axis].extent,
                 std::max<int64_t>(4 * group_.chunks, 16 * int64_t{draft_.target().threads}));
    chunks_ = draft_.hole({HoleRole::Kind::Parallel, name}, "chunks", ladder(most), group_.chunks);
  }

  /// Cuts the root, or a stage with the same axes. Each axis keeps a loop of its own name, over one tile.
  /// Returns the new loops, of which the last runs over the tiles of a chunk.
  std::vector<Symbol> cut(const Stage& stage, const std::vector<Axis>& axes) {
    std::vector<Symbol> loops;
    const Symbol serial = loop_name(stage, axes[group_.serial_axis]).dot("piece");
    for (const size_t axis : tiled_) {
      const Symbol loop = loop_name(stage, axes[axis]);
      loops.push_back(loop.dot("chunk"));
      if (axis != group_.serial_axis) {
        draft_.add(step::Split{loop, sizes_[axis], loops.back(), loop});
        continue;
      }
      draft_.add(step::Split{loop, sizes_[axis], serial, loop});
      if (axis >= stage_.axes.size()) {
        loops.pop_back();
      } else {
        draft_.add(step::Split{serial, ceil_div(ceil_div(axes[axis].extent, sizes_[axis]), chunks_),
                               loops.back(), serial});
      }
    }
    loops.push_back(serial);
    step::Reorder order{loops};
    std::ranges::copy(loop_names(stage, stage.all_axes()), std::back_inserter(order.loops));
    if (!draft_.ends_with_loops(stage.name(), order.loops)) draft_.add(order);
    return loops;
  }

  /// An output cannot shrink to a tile, so it is cut as the root is, and shares the root's loops.
  void merge(Symbol name, const std::vector<Symbol>& loops) {
    const Stage output = draft_.tree().find_block(name).block->stage;
    const Expr read = draft_.tree().find_block(stage_.name()).block->loads_of(output).front();
    std::vector<Axis> axes = root_.axes;
    for (size_t d = 0; d < output.axes.size(); ++d) {
      const auto same = std::ranges::find(root_.axes, read.arg(d), &Axis::var);
      if (same != root_.axes.end()) axes[same - root_.axes.begin()] = output.axes[d];
    }
    const std::vector<Symbol> own = cut(output, axes);
    for (size_t i = 0; i < loops.size(); ++i) draft_.add(step::Merge{own[i], loops[i]});
  }

  Draft& draft_;
  const Pipeline::Node& root_;
  const Stage& stage_;
  const Group& group_;
  std::vector<size_t> tiled_;
  /// For each axis.
  std::vector<Expr> sizes_;
  Expr chunks_ = 1;
};

/// A product's own blocks are fitted to its panels, and maps can be computed in those as well as in any tile.
bool needs_tile(const Draft& draft, const Leaf& root, const Group& group) {
  const auto reduces = [&](const Member& member) {
    const Stage& stage = draft.tree().find_block(member.stage).block->stage;
    return stage.reduction || !draft.tree().storage.contains(member.stage);
  };
  return !group.members.empty() && (!root.has_own_blocks() || std::ranges::any_of(group.members, reduces));
}

/// Takes the groups that are still to come from a plan, and the draft's estimate with them.
void adopt(Draft& draft, const Grouping& grouping) {
  draft.fusion.groups.clear();
  for (const Group& group : grouping.groups) draft.fusion.groups.emplace(group.root, group);
  draft.estimated_cycles = draft.fusion.cycles + grouping.cycles;
}

void schedule_alone(Draft& draft, const Stage& stage, const Leaf& leaf) {
  LeafLoops loops = leaf.schedule(draft, Piece::whole(stage), {});
  draft.note_rule(leaf.name());
  if (!loops.sites.empty()) draft.compute_sites[stage.name()] = std::move(loops.sites);
}

/// Schedules the root of a planned group. `others` gets a draft for each other leaf that is worth a try.
void schedule_root(Draft& draft, const Block& block, std::vector<Draft>* others) {
  const Stage& stage = block.stage;
  const Group group = draft.fusion.groups.extract(stage.name()).mapped();
  draft.fusion.cycles += group.cycles;
  const Piece whole = Piece::whole(stage);
  const Leaves leaves = ranked(leaves_for(draft, view_of(draft.tree(), block)), whole);
  if (needs_tile(draft, *leaves.front(), group)) {
    const Pipeline::Node root = Pipeline(draft, 1).nodes.front();
    return RootTiler(draft, root, group).tile();
  }
  const double least = leaves.front()->cost(whole).total();
  for (size_t i = 1; others != nullptr && i < std::min(leaves.size(), kMaxLeavesExplored); ++i) {
    const double cycles = leaves[i]->cost(whole).total();
    if (cycles > kSlowdownWorthExploring * least) break;
    Draft& other = others->emplace_back(draft);
    const double loss = (cycles - least) / draft.target().threads;
    other.estimated_cycles += loss;
    other.fusion.cycles += loss;
    schedule_alone(other, stage, *leaves[i]);
  }
  schedule_alone(draft, stage, *leaves.front());
}

/// The best plan, the best whose first group is another, and the best that leaves the first stage alone.
std::vector<Grouping> different_groupings(Pipeline pipeline) {
  std::vector<Grouping> found = search_groupings(pipeline);
  const auto first_size = [](const Grouping& grouping) { return grouping.groups.front().members.size(); };
  std::vector<Grouping> kept{found.front()};
  const auto keep_new = [&] {
    const auto is_new = [&](const Grouping& each) {
      return std::ranges::count(kept, first_size(each), first_size) == 0;
    };
    if (const auto other = std::ranges::find_if(found, is_new); other != found.end()) kept.push_back(*other);
  };
  keep_new();
  if (std::ranges::count(kept, 0, first_size) > 0) return kept;
  for (Pipeline::Node& node : pipeline.nodes) {
    const bool is_read_by_first = std::ranges::count(node.readers, 0) > 0;
    if (is_read_by_first || node.host == 0) node.host.reset();
    node.may_join = node.may_join && !is_read_by_first;
  }
  found = search_groupings(pipeline);
  keep_new();
  return kept;
}

}  // namespace

void plan_groups(Draft& draft) { adopt(draft, search_groupings(Pipeline(draft)).front()); }

std::vector<Draft> tile_and_fuse(const Draft& draft, const Block& block) {
  const Stage& stage = block.stage;
  std::vector<Draft> result{draft};
  Draft& first = result.front();
  if (is_known_at_load(draft.tree(), stage.name())) {
    schedule_alone(first, stage,
                   *ranked(leaves_for(draft, view_of(draft.tree(), block)), Piece::whole(stage)).front());
    return result;
  }
  // It was meant for a group, but could not be placed there.
  first.fusion.placements.erase(stage.name());
  if (!first.fusion.groups.contains(stage.name())) plan_groups(first);
  if (!draft.explores ||
      first.fusion.groups.at(stage.name()).cycles < kShareWorthExploring * first.estimated_cycles) {
    schedule_root(first, block, nullptr);
    return result;
  }
  const Draft before = std::move(first);
  result.clear();
  std::vector<Draft> other_leaves;
  for (const Grouping& grouping : different_groupings(Pipeline(before))) {
    adopt(result.emplace_back(before), grouping);
    schedule_root(result.back(), block, &other_leaves);
  }
  std::ranges::move(other_leaves, std::back_inserter(result));
  return result;
}

void keep_panels_whole(Draft& draft, const Expr& tile, const std::pair<Axis, Expr>& panels) {
  const Expr is_aligned = equal(tile % panels.second, 0) || tile >= panels.first.extent;
  if (draft.suggests(is_aligned)) draft.require(is_aligned);
}

}  // namespace lw::rules
