#include "compiler/schedule/dependences.h"
#include <fmt/format.h>
#include <algorithm>
#include "compiler/ir/cases.h"
#include "compiler/ir/printer.h"
#include "compiler/ir/recurrences.h"
#include "compiler/ir/simplify.h"
#include "compiler/schedule/integer_sets.h"

namespace lw::inline schedule {
namespace {

/// The distances of some pairs, along the loops round both of their iterations.
struct Distances {
  std::vector<Symbol> loops;
  isl::set all;
  /// Without the pairs that lie in two cases of one stage.
  isl::set within_case;
};

isl::set where_zero(isl::set distances, size_t depth) {
  return isl::manage(isl_set_fix_si(distances.release(), isl_dim_set, depth, 0));
}

bool has_negative(const isl::set& distances, size_t depth) {
  return !isl::manage(isl_set_upper_bound_si(distances.copy(), isl_dim_set, depth, -1)).is_empty();
}

bool has_positive(const isl::set& distances, size_t depth) {
  return !isl::manage(isl_set_lower_bound_si(distances.copy(), isl_dim_set, depth, 1)).is_empty();
}

isl::set distances_along(const isl::map& pairs, size_t loops) {
  isl_map* common = pairs.copy();
  for (const isl_dim_type side : {isl_dim_in, isl_dim_out})
    common = isl_map_project_out(common, side, loops, isl_map_dim(common, side) - loops);
  return isl::manage(common).deltas().coalesce();
}

std::optional<Storage::Cut> ring_of(const LoopTree& tree, const Block& block) {
  const auto storage = tree.storage.find(block.stage.name());
  return storage == tree.storage.end() || block.slides ? std::nullopt : storage->second.fold;
}

std::string reading_text(const Stage& reader, const Expr& load) {
  return fmt::format("{} reads {}", to_text(Expr::load(reader.name(), load.type(), vars_of(reader.axes))),
                     to_text(load));
}

/// Pairs of iterations, of which the first block's must run before the second's.
struct Order {
  isl::map pairs;
  const PlacedBlock* first;
  const PlacedBlock* second;
  /// For messages.
  std::string reason;
  std::string remedy;
  std::string remedy_for_concurrency;
};

class Analyser {
 public:
  Analyser(isl::ctx context, const LoopTree& tree, Symbol stage)
      : context_(context), tree_(tree), blocks_(tree.nest_with(stage)) {
    for (const PlacedBlock& writer : blocks_) {
      if (has_dependences(tree, *writer.block)) analyse(writer);
    }
  }

  std::vector<Distances> found;
  std::string fault;

 private:
  [[nodiscard]] static Constraints where_it_runs(const PlacedBlock& placed, const Point& iteration,
                                                 std::span<const Expr> conditions, bool& is_exact) {
    const Ranges ranges = ranges_of(placed.path);
    Constraints constraints;
    for (size_t d = 0; d < placed.path.size(); ++d) {
      // A reduction of no terms still writes its results.
      const Loop& loop = *placed.path[d];
      constraints.push_back(
          fmt::format("0 <= {} < {}", iteration.at(d), std::max<int64_t>(loop.extent, loop.reduces ? 1 : 0)));
    }
    bool ignored = true;
    for (const Expr& guard : placed.block->guards)
      constraints.push_back(iteration.text_where(simplify(guard) >= 0, true, ignored));
    for (const Expr& condition : conditions)
      constraints.push_back(
          iteration.text_where(simplify(placed.block->bind(condition), ranges), true, is_exact));
    return constraints;
  }

  /// From the iterations of a block to the elements of `stage` that they touch.
  [[nodiscard]] isl::map touched(const PlacedBlock& placed, const Stage& stage, const Read& read) const {
    const Point iteration = iteration_of('s', placed.path);
    const Point element = element_of('a', stage);
    bool is_exact = true;
    Constraints constraints = where_it_runs(placed, iteration, read.conditions, is_exact);
    const auto text_of = [&](const Expr& index) {
      return iteration.text_of(simplify(placed.block->bind(index)));
    };
    bool has_unknown_index = false;
    for (size_t d = 0; d < stage.axes.size(); ++d) {
      constraints.push_back(fmt::format("0 <= {} < {}", element.at(d), stage.axes[d].extent));
      const std::optional<std::string> index = text_of(read.load.arg(d));
      if (index) constraints.push_back(element.at(d) + " = " + *index);
      has_unknown_index = has_unknown_index || !index;
    }
    // What isl cannot follow is bounded as validation has bounded it: along each axis, given that it is at
    // the reader's own point along those before.
    const std::vector<Axis>& own = placed.block->stage.axes;
    Read level = has_unknown_index || !is_exact ? read.in_sound_run() : read;
    std::string differs_before = "0 = 1";
    for (size_t d = 0; (has_unknown_index || !is_exact) && d < std::min(own.size(), stage.axes.size()); ++d) {
      const std::optional<std::string> point = text_of(own[d].var());
      const Expr distance = read.load.arg(d) - own[d].var();
      const Interval ahead = level.values_of(distance);
      if (!point || !ahead.is_bounded()) break;
      const std::string text = fmt::format("{} - ({})", element.at(d), *point);
      constraints.push_back(fmt::format("({} or {} <= {} <= {})", differs_before, ahead.lo, text, ahead.hi));
      differs_before += fmt::format(" or {0} < 0 or {0} > 0", text);
      level.ranges.assume(equal(distance, 0));
      if (!level.ranges.has_contradiction()) continue;
      constraints.push_back("(" + differs_before + ")");
      break;
    }
    return relation(context_, iteration, element, constraints);
  }

  /// The cases of a map's first value, over its loops.
  [[nodiscard]] static std::vector<Case> cases_in(const PlacedBlock& placed) {
    const Block& block = *placed.block;
    if (block.stage.reduction || placed.path.empty()) return {};
    return cases_of(block.bind(block.stage.values.front()), placed.path.back()->var, ranges_of(placed.path));
  }

  /// Nothing if isl cannot say just where the case holds.
  [[nodiscard]] std::optional<isl::set> iterations_of(const PlacedBlock& placed, const Case& each) const {
    const Point iteration = iteration_of('s', placed.path);
    bool is_exact = true;
    Constraints constraints;
    for (const Expr& condition : each.conditions)
      constraints.push_back(iteration.text_where(condition, true, is_exact));
    return is_exact ? std::optional(set_of(context_, iteration, constraints)) : std::nullopt;
  }

  [[nodiscard]] isl::map within_one_case(const PlacedBlock& placed, const isl::map& pairs) const {
    isl::map crossing = isl::map::empty(pairs.space());
    for (const Case& each : cases_in(placed)) {
      if (const std::optional<isl::set> inside = iterations_of(placed, each))
        crossing = crossing.unite(pairs.intersect_domain(*inside).intersect_range(inside->complement()));
    }
    return pairs.subtract(crossing);
  }

  /// Without the iterations that store in a ring just what is there already.
  [[nodiscard]] isl::map changing(isl::map writes, const PlacedBlock& placed, Storage::Cut ring) const {
    const Block& block = *placed.block;
    if (block.stage.outputs.size() > 1) return writes;
    std::vector<Expr> replaced(block.bindings.begin(), block.bindings.begin() + std::ssize(block.stage.axes));
    replaced[ring.dimension] =
        replaced[ring.dimension] + (block.stage.axes[ring.dimension].is_backward ? ring.size : -ring.size);
    const Expr old_value = simplify(tree_.tensor(block.stage.name())(replaced));
    for (const Case& each : cases_in(placed)) {
      if (!each.value.is_load() || simplify(each.value) != old_value) continue;
      if (const std::optional<isl::set> inside = iterations_of(placed, each))
        writes = writes.intersect_domain(inside->complement());
    }
    return writes;
  }

  /// From each element to the later ones that are stored in its place.
  [[nodiscard]] isl::map overwritten_by(const Stage& stage, Storage::Cut ring) const {
    const Point from = element_of('a', stage);
    const Point to = element_of('b', stage);
    Constraints constraints;
    for (size_t d = 0; d < stage.axes.size(); ++d) {
      constraints.push_back(d != ring.dimension
                                ? fmt::format("{} = {}", from.at(d), to.at(d))
                                : fmt::format("{0} {1} {2} and ({2} - {0}) mod {3} = 0", from.at(d),
                                              stage.axes[d].is_backward ? ">" : "<", to.at(d), ring.size));
    }
    return relation(context_, from, to, constraints);
  }

  void analyse(const PlacedBlock& writer) {
    const Stage& stage = writer.block->stage;
    const isl::map writes = touched(
        writer, stage, {tree_.tensor(stage.name())(vars_of(stage.axes)), ranges_of(writer.block->axes())});
    const std::optional<Storage::Cut> ring = ring_of(tree_, *writer.block);
    std::optional<isl::map> overwrites;
    const std::string more_slices = "keep more slices";
    if (ring) {
      const isl::map later = overwritten_by(stage, *ring);
      add({writes.apply_range(later).apply_range(writes.reverse()), &writer, &writer,
           fmt::format("the slices of {} share a ring", stage.name()), more_slices, more_slices});
      overwrites = later.apply_range(changing(writes, writer, *ring).reverse());
    }
    for (const PlacedBlock& reader : blocks_) {
      for (const Read& read : reader.block->reads_of(stage)) {
        const isl::map reads = touched(reader, stage, read);
        const std::string reading = reading_text(reader.block->stage, read.load);
        Order flow{writes.apply_range(reads.reverse()), &writer, &reader, reading};
        advise(flow);
        add(flow);
        require_stored_outside(flow, found.back());
        if (overwrites) {
          add({reads.apply_range(*overwrites), &reader, &writer, reading + ", which the ring overwrites",
               more_slices, more_slices});
        }
      }
    }
  }

  static void advise(Order& flow) {
    const Stage& reader = flow.second->block->stage;
    if (flow.first != flow.second && !(reader.is_in_system && flow.first->block->stage.is_in_system)) {
      flow.remedy = fmt::format("shift the loop of {} further before merging", reader.name());
      flow.remedy_for_concurrency = "use compute ... at in place of merge";
    } else if (reader.axes.size() > 1) {
      flow.remedy = "skew the loops first";
      flow.remedy_for_concurrency = "choose another loop, or skew the loops and run one inside a wavefront";
    } else {
      flow.remedy = flow.remedy_for_concurrency = "leave it serial and in order";
    }
  }

  template <typename... Args>
  void note_fault(fmt::format_string<Args...> format, Args&&... args) {
    if (fault.empty()) fault = fmt::format(format, std::forward<Args>(args)...);
  }

  /// What lives for one iteration of a loop cannot carry a value to the next.
  void require_stored_outside(const Order& flow, const Distances& distances) {
    const size_t depth = flow.first->block->is_merged ? storage_depth(*flow.first) : 0;
    bool is_local = depth <= distances.loops.size();
    for (size_t d = 0; is_local && d < depth; ++d)
      is_local = !has_negative(distances.all, d) && !has_positive(distances.all, d);
    if (!is_local) {
      note_fault("store {} at {}: {}, which another iteration computes; store it further out",
                 flow.first->block->stage.name(), flow.first->path[depth - 1]->var, flow.reason);
    }
  }

  void add(const Order& order) {
    const Path& path = order.first->path;
    const bool is_one_block = order.first == order.second;
    auto common = static_cast<size_t>(std::ranges::mismatch(path, order.second->path).in1 - path.begin());
    Distances& distances = found.emplace_back();
    for (const Loop* loop : std::span(path).first(common)) distances.loops.push_back(loop->var);
    distances.all = distances.within_case = distances_along(order.pairs, common);
    if (is_one_block && common > 0 && has_positive(agreeing(distances.all, common - 1), common - 1))
      distances.within_case = distances_along(within_one_case(*order.first, order.pairs), common);

    // A reduction's results are all unfinished until its loops end.
    const bool is_unfinished = is_one_block && order.first->block->stage.reduction;
    const auto reduces = [&](const Loop* loop) {
      return loop->reduces && loop->owner == order.first->block->stage.name();
    };
    if (is_unfinished) common = std::ranges::find_if(path, reduces) - path.begin();
    isl::set rest = distances.all;
    for (size_t d = 0; d < common && !rest.is_empty(); rest = where_zero(rest, d++)) {
      const Loop& loop = *path[d];
      if (has_negative(rest, d))
        note_fault("{}, and the loop {} would run them out of order; {}", order.reason, loop.var,
                   order.remedy);
      // A vector keeps the order of two statements: one stores all its lanes before the next loads any.
      const bool is_vector = loop.kind == LoopKind::Vector && order.first >= order.second;
      const bool is_cut = is_vector && is_one_block && has_long_vector(*order.first);
      if ((loop.kind == LoopKind::Parallel || is_bound(loop.kind) || is_vector) &&
          has_positive(is_cut ? agreeing(distances.within_case, d) : rest, d)) {
        note_fault("{}{} {}: {}, so one iteration depends on another; {}", is_bound(loop.kind) ? "bind_" : "",
                   is_vector ? "vectorize" : keyword_of(loop.kind), loop.var, order.reason,
                   is_bound(loop.kind) ? "bind only independent loops" : order.remedy_for_concurrency);
      }
    }
    if (rest.is_empty()) return;
    // In one iteration the blocks run in their order, and a map reads before it writes.
    if (is_unfinished) {
      note_fault("{}, which is unfinished inside the reduction's loops; put those innermost", order.reason);
    } else if (order.first > order.second) {
      note_fault("{}, and they would run out of order; {}", order.reason, order.remedy);
    } else if (!is_one_block && path[common - 1]->is_pipelined) {
      note_fault("pipeline {}: {} in the iteration that computes it; {}", path[common - 1]->var, order.reason,
                 order.remedy);
    }
  }

  static isl::set agreeing(isl::set distances, size_t loops) {
    for (size_t d = 0; d < loops; ++d) distances = where_zero(distances, d);
    return distances;
  }

  isl::ctx context_;
  const LoopTree& tree_;
  /// In program order, so that their addresses compare as their places do.
  std::vector<PlacedBlock> blocks_;
};

std::optional<int64_t> least_in(const std::vector<Distances>& found, isl::set Distances::* which,
                                const Expr& distance, std::span<const Symbol> outer) {
  std::optional<int64_t> least;
  const Linear sum = Linear::of(distance);
  for (const Distances& each : found) {
    const auto is_around = [&](const Linear::Term& term) {
      return std::ranges::count(each.loops, term.atom.name()) > 0;
    };
    if (!std::ranges::all_of(sum.terms, is_around)) continue;
    isl::set rest = each.*which;
    for (size_t d = 0; d < each.loops.size(); ++d) {
      if (std::ranges::count(outer, each.loops[d]) > 0) rest = where_zero(rest, d);
    }
    if (rest.is_empty()) continue;
    const Point point{'d', each.loops};
    const isl::aff objective(
        rest.ctx(), fmt::format("{{ {} -> [{}] }}", point.tuple(), point.text_of(distance).value_or("0")));
    const int64_t own = rest.min_val(objective).num_si();
    least = std::min(least.value_or(own), own);
  }
  return least;
}

bool carries_in(const std::vector<Distances>& found, isl::set Distances::* which, Symbol loop,
                std::span<const Symbol> outer) {
  return least_in(found, which, -Expr::var(loop), outer).value_or(0) < 0 ||
         least_in(found, which, Expr::var(loop), outer).value_or(0) < 0;
}

}  // namespace

struct Dependences::State {
  std::unique_ptr<isl_ctx, decltype(&isl_ctx_free)> context{isl_ctx_alloc(), isl_ctx_free};
  std::vector<Distances> found;
  std::string fault;
};

Dependences::Dependences(const LoopTree& tree, Symbol stage) : state_(std::make_unique<State>()) {
  Analyser analyser(state_->context.get(), tree, stage);
  state_->found = std::move(analyser.found);
  state_->fault = std::move(analyser.fault);
}

Dependences::Dependences(Dependences&&) noexcept = default;
Dependences& Dependences::operator=(Dependences&&) noexcept = default;
Dependences::~Dependences() = default;

const std::string& Dependences::fault() const { return state_->fault; }

std::optional<int64_t> Dependences::least(const Expr& distance, std::span<const Symbol> outer) const {
  return least_in(state_->found, &Distances::all, distance, outer);
}

bool Dependences::carries(Symbol loop, std::span<const Symbol> outer) const {
  return carries_in(state_->found, &Distances::all, loop, outer);
}

bool Dependences::carries_within_case(Symbol loop, std::span<const Symbol> outer) const {
  return carries_in(state_->found, &Distances::within_case, loop, outer);
}

bool has_dependences(const LoopTree& tree, const Block& block) {
  return block.is_merged || ring_of(tree, block) || block.stage.is_recurrence();
}

}  // namespace lw::inline schedule
