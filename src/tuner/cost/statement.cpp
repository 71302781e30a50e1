#include "tuner/cost/statement.h"

#include <algorithm>
#include <cmath>

#include "compiler/ir/masks.h"
#include "compiler/ir/traverse.h"
#include "tuner/cost/footprint.h"

namespace lw::cost {
namespace {

/// Notes where a guard that counts down, such as that of a split's remainder, cuts loops short.
void apply_guard(const Motion& guard, std::span<Level> levels) {
  if (guard.origin < 0) return;
  for (size_t depth = 0; depth < levels.size(); ++depth) {
    Level& level = levels[depth];
    const double step = -guard.loops[depth].step;
    if (step <= 0) continue;
    const double work = (guard.origin + 1) / step;
    const double needed = std::ceil(work);
    if (needed == level.extent) level.last_weight = std::min(level.last_weight, work - (needed - 1));
    const bool is_tile = std::ranges::any_of(
        guard.loops, [&](const Motion::Along& other) { return -other.step == step * level.extent; });
    const double rest = std::fmod(needed, level.extent);
    if (rest == 0 || (needed > level.extent && !is_tile)) continue;
    Level cut = level;
    cut.short_share = 1 / std::ceil(needed / level.extent);
    cut.short_extent = rest;
    if (cut.trips() < level.trips()) level = cut;
  }
}

/// Inside the loops over a scatter's updates, a loop over its results visits only the one that is named.
void pin_scattered(const Block& block, std::span<Level> levels) {
  for (const Axis& axis : scattered_axes(block.stage)) {
    const Expr index = block.bind(axis.var());
    for (auto level = levels.rbegin(); level != levels.rend() && !level->loop->reduces; ++level) {
      if (index != Expr::var(level->loop->var) || level->loop->kind != LoopKind::Serial) continue;
      level->short_share = level->short_extent = 1;
    }
  }
}

Operations step_of(const Stage& stage) {
  if (!stage.reduction) return operations_in(stage.values);
  const Combiner& combiner = stage.reduction->combiner;
  Substitution next;
  for (size_t i = 0; i < stage.values.size(); ++i) next.emplace_back(combiner.next[i], stage.values[i]);
  std::vector<Expr> results = combiner.result;
  for (Expr& result : results) result = substitute(result, next);
  return operations_in(results);
}

class StatementFinder {
 public:
  explicit StatementFinder(const LoopTree& tree) : tree_(tree) {}

  std::vector<Statement> find() {
    const std::vector<PlacedBlock> blocks = tree_.blocks();
    for (const Tensor& tensor : tree_.tensors) {
      if (tensor.role == Role::Constant) known_.push_back(tensor.name);
    }
    for (const TreeNode& nest : tree_.root.body) note_if_known(nest);
    for (const PlacedBlock& placed : blocks) {
      const Symbol owner = placed.path.empty() ? placed.block->stage.name() : placed.path[0]->owner;
      if (!is_known(owner) && std::ranges::count(placed.path, 0, &Loop::extent) == 0) add(placed);
    }
    // A reader comes after the stages that are computed in its loops, and its guards bound those loops.
    for (size_t i = statements_.size(); i-- > 0;) count_entries(i);
    for (size_t i = 0; i < statements_.size(); ++i) add_accesses(statements_[i], nests_[i]);
    return std::move(statements_);
  }

 private:
  struct Nest {
    Path loops;
    std::vector<Axis> axes;
    std::vector<Motion> bindings;
  };

  [[nodiscard]] bool is_known(Symbol tensor) const { return std::ranges::count(known_, tensor) > 0; }

  /// What is_known_at_load() says, for all stages in one pass.
  void note_if_known(const TreeNode& node) {
    if (const Loop* loop = node.loop()) {
      for (const TreeNode& inner : loop->body) note_if_known(inner);
      return;
    }
    const auto& block = std::get<Block>(node);
    const std::vector<Symbol>& outputs = block.stage.outputs;
    const auto is_temporary = [&](Symbol name) { return tree_.tensor(name).role == Role::Temporary; };
    const auto is_settled = [&](Symbol name) {
      return is_known(name) || std::ranges::count(outputs, name) > 0;
    };
    if (std::ranges::all_of(outputs, is_temporary) &&
        std::ranges::all_of(block.loads(), is_settled, &Expr::name))
      known_.insert(known_.end(), outputs.begin(), outputs.end());
  }

  void add(const PlacedBlock& placed) {
    const Block& block = *placed.block;
    Statement statement{
        .block = &block, .step = step_of(block.stage), .epilogue = operations_in(block.results)};
    Nest nest{.axes = block.axes()};
    nest.loops.reserve(placed.path.size());
    statement.levels.reserve(placed.path.size());
    const size_t attached = attach_depth(placed);
    const size_t stored = storage_depth(placed);
    statement.is_root = attached == 0;
    for (size_t depth = 0; depth < placed.path.size(); ++depth) {
      const Loop* loop = placed.path[depth];
      for (const Expr& load : statement.step.loads) {
        if (std::ranges::count(loop->prefetched, load.name()) > 0)
          statement.prefetch_span = static_cast<double>(loop->extent);
      }
      // The threads of a block compute a shared stage once between them.
      if (loop->extent == 1 || (block.is_cooperative && depth < attached && loop->kind == LoopKind::Threads))
        continue;
      nest.loops.push_back(loop);
      statement.levels.push_back({loop, static_cast<double>(loop->extent)});
      if (depth < attached) ++statement.attach_depth;
      if (depth < stored) ++statement.storage_depth;
    }
    const MotionScope scope{.loops = nest.loops};
    nest.bindings.reserve(block.bindings.size());
    for (const Expr& binding : block.bindings) nest.bindings.push_back(scope.motion_of(binding));
    for (const Expr& guard : block.guards) apply_guard(scope.motion_of(guard), statement.levels);
    pin_scattered(block, statement.levels);
    place_outputs(statement, nest);
    statements_.push_back(std::move(statement));
    nests_.push_back(std::move(nest));
  }

  void place_outputs(Statement& statement, const Nest& nest) {
    for (const Symbol name : statement.block->stage.outputs) {
      const Tensor& tensor = tree_.tensor(name);
      statement.is_scratch = tensor.role == Role::Temporary;
      statement.is_folded = statement.is_scratch && tree_.storage.at(name).fold.has_value();
      placements_.emplace_back(
          name, statement.is_scratch
                    ? local_placement(tensor, tree_.storage.at(name), nest.bindings, statement.storage_depth)
                    : placement_of(tree_, tensor));
      const double elements = placements_.back().second.elements;
      statement.stored_elements += elements;
      statement.stored_bytes += elements * static_cast<double>(size_of(tensor.type));
    }
  }

  void count_entries(size_t position) {
    Statement& statement = statements_[position];
    statement.entries.reserve(statement.levels.size() + 1);
    statement.entries.push_back(1);
    for (size_t depth = 0; depth < statement.levels.size(); ++depth) {
      Level& level = statement.levels[depth];
      if (depth < statement.attach_depth && position + 1 < statements_.size()) {
        const std::vector<Level>& next = statements_[position + 1].levels;
        if (depth < next.size() && next[depth].loop == level.loop) level = next[depth];
      }
      statement.entries.push_back(statement.entries.back() * level.trips());
    }
  }

  const TensorLayout& placement(const Tensor& tensor) {
    const auto found = std::ranges::find(placements_, tensor.name, &std::pair<Symbol, TensorLayout>::first);
    if (found != placements_.end()) return found->second;
    return placements_.emplace_back(tensor.name, placement_of(tree_, tensor)).second;
  }

  void add_access(Statement& statement, Access access, std::vector<Motion> indices) {
    const Tensor& tensor = tree_.tensor(access.tensor);
    const TensorLayout& place = placement(tensor);
    access.element_bytes = static_cast<double>(size_of(tensor.type));
    // A local copy of a constant is made at run time, and so is never cold.
    access.is_constant = is_known(tensor.name) && place.depth == 0;
    access.is_in_panels = place.panel.has_value();
    access.levels = footprint_of(std::move(indices), place, access.element_bytes, statement.levels);
    for (Access& other : statement.accesses) {
      if (other.tensor == access.tensor && other.is_at_end == access.is_at_end &&
          std::ranges::equal(other.levels, access.levels, {}, &Access::Along::stride,
                             &Access::Along::stride)) {
        other.reads = true;
        ++other.copies;
        return;
      }
    }
    statement.accesses.push_back(std::move(access));
  }

  void add_accesses(Statement& statement, const Nest& nest) {
    const Stage& stage = statement.block->stage;
    const bool reduces = stage.reduction.has_value();
    statement.accesses.reserve(stage.outputs.size() + statement.step.loads.size() +
                               statement.epilogue.loads.size());
    for (const Symbol name : stage.outputs) {
      const auto spatial = std::span(nest.bindings).first(stage.axes.size());
      add_access(statement, {.tensor = name, .reads = reduces, .writes = true, .is_at_end = reduces},
                 {spatial.begin(), spatial.end()});
    }
    const MotionScope scope{nest.loops, nest.axes, nest.bindings};
    for (const Operations* part : {&statement.step, &statement.epilogue}) {
      for (const Expr& load : part->loads) {
        std::vector<Motion> indices;
        indices.reserve(load.args().size());
        for (const Expr& index : load.args()) indices.push_back(scope.motion_of(index));
        add_access(statement,
                   {.tensor = load.name(), .reads = true, .is_at_end = part == &statement.epilogue},
                   std::move(indices));
      }
    }
    std::ranges::stable_sort(statement.accesses, std::greater(),
                             [](const Access& access) { return access.levels[0].lines; });
  }

  const LoopTree& tree_;
  std::vector<Symbol> known_;
  std::vector<Statement> statements_;
  /// For each statement.
  std::vector<Nest> nests_;
  std::vector<std::pair<Symbol, TensorLayout>> placements_;
};

}  // namespace

double Statement::working_set(size_t depth) const {
  double lines = 0;
  for (const Access& access : accesses) lines += access.levels[depth].lines;
  return lines * kLineBytes;
}

std::vector<Statement> statements_of(const LoopTree& tree) { return StatementFinder(tree).find(); }

}  // namespace lw::cost
