#include "compiler/rules/recurrences/recurrence_group.h"
#include <algorithm>
#include "compiler/ir/masks.h"
#include "compiler/ir/simplify.h"
#include "compiler/rules/access.h"
#include "compiler/rules/rules.h"
#include "compiler/schedule/rings.h"

namespace lw::rules {
namespace {

using Part = RecurrenceGroup::Part;
using IndependentAxis = RecurrenceGroup::IndependentAxis;

// A stage that looks further back, or ahead, would need most of what it reads to be stored anyway.
constexpr int64_t kMostStepsApart = 16;
// A product that reads each element more often is better done afterwards, for all the steps at once.
constexpr double kMostReadsByFollower = 4;
constexpr size_t kMostPartsInGroup = 16;

struct Edge {
  const Stage* reader;
  const Stage* writer;
  Expr load;
};

/// The reads of some stages by one another.
std::vector<Edge> edges_among(const LoopTree& tree, const std::vector<Symbol>& stages) {
  std::map<Symbol, const Stage*> writers;
  std::vector<const Block*> blocks;
  for (const Symbol name : stages) {
    const Block* block = blocks.emplace_back(tree.find_block(name).block);
    for (const Symbol output : block->stage.outputs) writers.emplace(output, &block->stage);
  }
  std::vector<Edge> edges;
  for (const Block* block : blocks) {
    for (const Expr& load : block->loads()) {
      if (writers.contains(load.name()))
        edges.push_back({&block->stage, writers.at(load.name()), simplify(load)});
    }
  }
  return edges;
}

/// Follows one stage's axis through the reads. False if some read does not stay at its own point of it.
bool follow(IndependentAxis& axis, const std::vector<Edge>& edges) {
  for (size_t known = 0; known != axis.size();) {
    known = axis.size();
    for (const auto& [reader, writer, load] : edges) {
      if (axis.contains(writer->name()) && !axis.contains(reader->name())) {
        const auto same = std::ranges::find(reader->axes, load.arg(axis.at(writer->name())), &Axis::var);
        if (same == reader->axes.end()) return false;
        axis.emplace(reader->name(), same - reader->axes.begin());
      }
      if (!axis.contains(reader->name())) continue;
      const Axis& own = reader->axes[axis.at(reader->name())];
      const auto index = std::ranges::find(load.args(), own.var());
      if (index == load.args().end()) return false;
      const size_t dimension = axis.try_emplace(writer->name(), index - load.args().begin()).first->second;
      if (load.arg(dimension) != own.var() || writer->axes[dimension].size() != own.size()) return false;
    }
  }
  return true;
}

std::vector<IndependentAxis> find_independent_axes(const Draft& draft, const RecurrenceGroup& group) {
  const LoopTree& tree = draft.tree();
  const std::vector<Symbol> stages = group.stages();
  const std::vector<Edge> edges = edges_among(tree, stages);
  const Stage& seed = tree.find_block(group.parts.front().stages.back()).block->stage;
  std::vector<IndependentAxis> found;
  for (size_t d = 0; d < seed.axes.size(); ++d) {
    IndependentAxis axis{{seed.name(), d}};
    // A few channels stay together, in one vector.
    const bool is_narrow = d + 1 == seed.axes.size() && d > 1 && seed.axes[d].extent < draft.lanes(seed);
    if (seed.axes[d].extent <= 1 || is_narrow || !follow(axis, edges) || axis.size() < stages.size())
      continue;
    const auto is_free = [&](const Part& part) {
      return std::ranges::all_of(part.stages, [&](Symbol stage) {
        const size_t position = axis.at(stage);
        const auto is_taken = [&](const IndependentAxis& other) { return other.at(stage) == position; };
        return position != part.time && std::ranges::none_of(found, is_taken) &&
               !tree.path_to(loop_along(tree, stage, position)).back()->is_shared;
      });
    };
    if (std::ranges::all_of(group.parts, is_free)) found.push_back(std::move(axis));
  }
  return found;
}

class GroupFinder {
 public:
  explicit GroupFinder(const Draft& draft) : draft_(draft), tree_(draft.tree()) {}

  std::vector<RecurrenceGroup> find() && {
    const std::vector<PlacedBlock> blocks = tree_.blocks();
    if (std::ranges::none_of(blocks,
                             [](const PlacedBlock& placed) { return placed.block->stage.is_recurrence(); }))
      return {};
    for (auto first = blocks.begin(); first != blocks.end();) {
      const auto is_apart = [&](const PlacedBlock& placed) {
        return placed.path.empty() || first->path.empty() || placed.path[0] != first->path[0];
      };
      const auto end = std::find_if(first + 1, blocks.end(), is_apart);
      add_nest({first, end});
      first = end;
    }
    return std::move(groups_);
  }

 private:
  void add_nest(std::span<const PlacedBlock> nest) {
    const std::optional<Part> part = as_part(nest);
    const auto reads_group = [&](const PlacedBlock& placed) {
      return std::ranges::any_of(placed.block->loads(),
                                 [&](const Expr& load) { return written_.contains(load.name()); });
    };
    const bool is_reader = std::ranges::any_of(nest, reads_group);
    if (!part || !is_reader || !join(*part)) {
      const bool starts_group = part && !part->is_follower;
      // Merging moves a group down to its last part, which it cannot do past a reader.
      if (is_reader || starts_group) written_.clear();
      if (!starts_group) return;
      RecurrenceGroup& group = groups_.emplace_back(RecurrenceGroup{{*part}});
      group.independent = find_independent_axes(draft_, group);
    }
    for (const auto& [block, path] : nest)
      written_.insert(block->stage.outputs.begin(), block->stage.outputs.end());
  }

  [[nodiscard]] std::optional<Part> as_part(std::span<const PlacedBlock> nest) const {
    Part part{.is_follower = !nest.back().block->stage.is_recurrence()};
    for (const auto& [block, path] : nest) {
      const Symbol name = part.stages.emplace_back(block->stage.name());
      if (draft_.scheduled.contains(name) || draft_.reserved.contains(name) ||
          draft_.fusion.placements.contains(name) || points_of(block->stage.all_axes()) == 0)
        return std::nullopt;
    }
    const Stage& last = nest.back().block->stage;
    if (part.is_follower) {
      const bool is_plain = nest.size() == 1 && !draft_.has_loop_hints(last) && scattered_axes(last).empty();
      return is_plain && !written_.empty() ? std::optional(part) : std::nullopt;
    }
    const std::optional<size_t> time = time_axis_of(tree_, last.name());
    if (!time || is_known_at_load(tree_, last.name())) return std::nullopt;
    part.time = *time;
    return part;
  }

  bool join(Part part) {
    RecurrenceGroup joined = groups_.back();
    const auto stays_whole = [&](Symbol stage) { return draft_.has_hint(stage, Hint::Kind::Root); };
    if (draft_.target().gpu || joined.parts.size() == kMostPartsInGroup ||
        std::ranges::any_of(joined.stages(), stays_whole))
      return false;
    part.shares_steps = can_share_steps(joined, part);
    if (part.is_follower && !part.shares_steps) return false;
    joined.parts.push_back(part);
    joined.independent = find_independent_axes(draft_, joined);
    if (!part.is_follower && joined.independent.empty() &&
        (!part.shares_steps || !groups_.back().independent.empty()))
      return false;
    groups_.back() = std::move(joined);
    return true;
  }

  /// Whether its steps look only a little way back, and can run one after the other without loss.
  [[nodiscard]] bool moves_steadily(const RecurrenceGroup& group, const Part& part) const {
    const auto is_near = [&](const Edge& edge) {
      const Interval ahead = ranges_of(edge.reader->all_axes())
                                 .of(edge.load.arg(part.time) - edge.reader->axes[part.time].var());
      const bool needs_wavefronts =
          edge.reader == edge.writer && ahead == Interval{0, 0} && group.independent.empty();
      return ahead.lo >= -kMostStepsApart && ahead.hi <= kMostStepsApart && !needs_wavefronts;
    };
    return std::ranges::all_of(edges_among(tree_, part.stages), is_near);
  }

  /// Sets the part's delay, and a follower's time and direction.
  bool can_share_steps(const RecurrenceGroup& group, Part& part) const {
    if (!moves_steadily(group, part)) return false;
    bool is_first_read = true;
    for (auto earlier = group.parts.rbegin(); earlier != group.parts.rend(); ++earlier) {
      if (!moves_steadily(group, *earlier)) return false;
      for (const Symbol writer : earlier->stages) {
        for (const Symbol reader : part.stages) {
          for (const Expr& load :
               tree_.find_block(reader).block->loads_of(tree_.find_block(writer).block->stage)) {
            if (!keeps_pace(part, reader, *earlier, writer, load, std::exchange(is_first_read, false)))
              return false;
          }
        }
      }
      if (!earlier->shares_steps) break;
    }
    return !is_first_read;
  }

  bool keeps_pace(Part& part, Symbol reader, const Part& earlier, Symbol writer, const Expr& load,
                  bool is_first_read) const {
    const PlacedBlock reading = tree_.find_block(reader);
    const Stage& stage = reading.block->stage;
    const Block& written = *tree_.find_block(writer).block;
    // The count of the writer's loop at which the element is there.
    Linear position = Linear::of(written.bindings[earlier.time]);
    const int64_t direction = position.terms.front().scale * (earlier.is_reversed ? -1 : 1);
    if (earlier.is_reversed) position.constant = written.stage.axes[earlier.time].extent - 1;
    const Linear ready =
        Linear::of(simplify((load.arg(earlier.time) - position.constant) * direction + earlier.delay));
    if (ready.terms.size() != 1) return false;
    if (part.is_follower && is_first_read) {
      part.time = std::ranges::find(stage.axes, ready.terms.front().atom, &Axis::var) - stage.axes.begin();
      part.is_reversed = ready.terms.front().scale < 0;
      if (part.time == stage.axes.size() ||
          times_read({reading}, written.stage) >
              kMostReadsByFollower * static_cast<double>(stage.reduction ? 1 : kMostStepsApart))
        return false;
    }
    const Axis& time = stage.axes[part.time];
    const Expr count = Expr::var(loop_along(tree_, reader, part.time));
    const std::optional<int64_t> lag =
        simplify(reading.block->bind(ready.expr()) - (part.is_reversed ? time.extent - 1 - count : count))
            .as_integer();
    if (!lag || std::abs(*lag) > kMostStepsApart) return false;
    part.delay = std::max(part.delay, *lag);
    return true;
  }

  const Draft& draft_;
  const LoopTree& tree_;
  std::vector<RecurrenceGroup> groups_;
  /// By the last group, while other parts can still join it.
  std::set<Symbol> written_;
};

/// Makes a loop the outermost of a nest. If the nest branches above it, each branch has one of `loops`, and
/// those become one. Returns its name.
Symbol lift(Draft& draft, Symbol top, const std::set<Symbol>& loops) {
  std::vector<Symbol> chain;
  const Loop* loop = draft.tree().path_to(top).back();
  for (; !loops.contains(loop->var); loop = loop->body.front().loop()) {
    chain.push_back(loop->var);
    if (loop->body.size() > 1) break;
  }
  Symbol lifted = loop->var;
  if (!loops.contains(lifted)) {
    std::vector<Symbol> branches;
    branches.reserve(loop->body.size());
    for (const TreeNode& branch : loop->body) branches.push_back(branch.loop()->var);
    for (Symbol& branch : branches) branch = lift(draft, branch, loops);
    for (size_t i = 1; i < branches.size(); ++i) draft.add(step::Merge{branches[i - 1], branches[i]});
    lifted = branches.back();
  }
  chain.insert(chain.begin(), lifted);
  if (chain.size() > 1) draft.add(step::Reorder{chain});
  return lifted;
}

}  // namespace

std::vector<Symbol> RecurrenceGroup::stages() const {
  std::vector<Symbol> all;
  for (const Part& part : parts) all.insert(all.end(), part.stages.begin(), part.stages.end());
  return all;
}

bool RecurrenceGroup::has(Symbol stage) const {
  return std::ranges::any_of(parts,
                             [&](const Part& part) { return std::ranges::count(part.stages, stage) > 0; });
}

std::vector<RecurrenceGroup> find_recurrence_groups(const Draft& draft) { return GroupFinder(draft).find(); }

std::optional<RecurrenceGroup> group_ending_at(const Draft& draft, Symbol stage) {
  for (RecurrenceGroup& group : find_recurrence_groups(draft)) {
    if (group.parts.back().stages.back() == stage) return std::move(group);
  }
  return std::nullopt;
}

Symbol loop_along(const LoopTree& tree, Symbol stage, size_t axis) {
  const auto [block, path] = tree.find_block(stage);
  const auto runs_along = [&, &binding = block->bindings[axis]](const Loop* loop) {
    return mentions(binding, loop->var);
  };
  return (*std::find_if(path.rbegin(), path.rend(), runs_along))->var;
}

std::vector<Symbol> merge_parts(Draft& draft, const RecurrenceGroup& group, const std::vector<Expr>& tiles) {
  std::vector<Symbol> earlier;
  for (const Part& part : group.parts) {
    const Symbol last = part.stages.back();
    const auto top = [&] { return draft.tree().find_block(last).path.front()->var; };
    const Symbol time = loop_along(draft.tree(), last, part.time);
    if (part.is_reversed) draft.add(step::Transform{{time}, {-1}});
    if (part.delay > 0) draft.add(step::Shift{time, part.delay});
    std::vector<Symbol> outer{lift(draft, top(), {time})};
    for (size_t i = tiles.size(); i-- > 0;) {
      std::set<Symbol> pieces;
      for (const Symbol stage : part.stages) {
        const Symbol loop = loop_along(draft.tree(), stage, group.independent[i].at(stage));
        draft.add(step::Split{loop, tiles[i], loop.dot("piece"), loop});
        pieces.insert(loop.dot("piece"));
      }
      outer.insert(outer.begin(), lift(draft, top(), pieces));
    }
    for (size_t depth = 0; !earlier.empty() && depth < tiles.size() + (part.shares_steps ? 1 : 0); ++depth)
      draft.add(step::Merge{earlier[depth], outer[depth]});
    earlier = std::move(outer);
  }
  earlier.pop_back();
  return earlier;
}

}  // namespace lw::rules
