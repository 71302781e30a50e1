// Schedules the loops inside one step of a recurrence: threads and vectors along those that carry no
// dependence.
//
//   for t, i, j: U[t, i, j] = ...  =>  for t:
//                                        parallel chunk of rows:
//                                          for i, vector j: U[t, i, j] = ...

#include <algorithm>
#include "compiler/ir/masks.h"
#include "compiler/ir/simplify.h"
#include "compiler/rules/access.h"
#include "compiler/rules/leaves/leaf.h"
#include "compiler/rules/recurrences/recurrence_rules.h"
#include "compiler/rules/threads.h"

namespace lw::rules {
namespace {

// Enough sums at a time to hide the latency of each one's chain.
constexpr int64_t kSumsInFlight = 4;
constexpr int64_t kMostVectorsInRow = 8;
// A step must take this many times as long as waking the threads does.
constexpr double kForksInSharedStep = 2;

std::vector<Symbol> names_of(std::span<const Loop* const> loops) {
  std::vector<Symbol> names(loops.size());
  std::ranges::transform(loops, names.begin(), &Loop::var);
  return names;
}

std::vector<Symbol> names_before(const Path& path, const Loop* loop) {
  return names_of({path.begin(), std::ranges::find(path, loop)});
}

/// Whether a loop decides which terms a sparse reduction has.
bool moves_limits(const Block& block, const Loop& loop) {
  return is_sparse(block.stage) && std::ranges::any_of(limits_of(block.stage), [&](const Limit& limit) {
           return contains(limit.value, Op::Load) && mentions(block.bind(limit.value), loop.var);
         });
}

/// Schedules a reduction, all of whose spatial loops here are free.
class ReductionStep {
 public:
  ReductionStep(Draft& draft, const PlacedBlock& placed, const Path& step, Path free)
      : draft_(draft),
        name_(placed.block->stage.name()),
        block_(*placed.block),
        lanes_(draft.lanes(block_.stage)) {
    for (const Loop* loop : step) {
      const Header header{loop->var, loop->extent};
      if (loop->reduces) {
        reducing_.push_back(header);
      } else {
        outer_.push_back(loop->var);
        if (std::ranges::count(free, loop) > 0) free_.push_back(header);
      }
    }
  }

  void schedule(bool has_few_terms) && {
    const bool has_lanes_of_terms = !reducing_.empty() && reducing_.back().extent >= lanes_ &&
                                    !has_few_terms && reduction_of(block_.stage).combiner.builtin();
    const auto cost_along = [&](const Header& loop) {
      const bool fills_vectors = 2 * loop.extent > lanes_;
      return scattered_loads(loop).size() + (fills_vectors ? 0 : 1);
    };
    const auto best = std::ranges::min_element(free_.rbegin(), free_.rend(), {}, cost_along);
    if (has_lanes_of_terms && (best == free_.rend() || cost_along(reducing_.back()) < cost_along(*best))) {
      along_terms();
    } else if (best != free_.rend()) {
      along_results(Header(*best));
    }
  }

 private:
  /// Those that a vector along the loop would have to gather.
  [[nodiscard]] std::vector<Expr> scattered_loads(const Header& loop) const {
    std::vector<Expr> loads = block_.stage.loads();
    std::erase_if(loads, [&](const Expr& load) {
      const Expr offset = block_.bind(interior_offset(draft_.tree(), load));
      return std::abs(Linear::of(offset).slope(loop.var).value_or(2)) <= 1;
    });
    return loads;
  }

  /// Whether unrolling the loop would let one vector that is loaded serve several sums.
  [[nodiscard]] bool shares_vectors(const Header& loop, const Header& lanes) const {
    return std::ranges::any_of(block_.stage.loads(), [&](const Expr& load) {
      const Expr bound = block_.bind(load);
      return mentions(bound, lanes.var) && !mentions(bound, loop.var);
    });
  }

  [[nodiscard]] int64_t most_sums() const {
    return std::max<int64_t>(draft_.target().vector_registers * 3 / 4 / registers_per_sum(block_.stage), 1);
  }

  /// The size of a tile along a loop, which leaves no short remainder.
  static int64_t even_tile(int64_t extent, int64_t most) { return ceil_div(extent, ceil_div(extent, most)); }

  Symbol split_off(const Header& loop, std::string_view role, const Expr& size) {
    const Symbol inner = loop.var.dot(role);
    draft_.add(step::Split{loop.var, size, loop.var, inner});
    return inner;
  }

  void arrange(const std::vector<Symbol>& unrolled, Symbol vector) {
    std::vector<Symbol> order = outer_;
    for (const Header& loop : reducing_) order.push_back(loop.var);
    order.insert(order.end(), unrolled.begin(), unrolled.end());
    order.push_back(vector);
    draft_.add(step::Reorder{order});
    if (!unrolled.empty()) draft_.add(step::Unroll{unrolled});
    draft_.add(step::Vectorize{vector});
  }

  void along_terms() {
    const Header terms = reducing_.back();
    std::vector<Symbol> unrolled;
    int64_t sums = 1;
    const bool is_short = terms.extent <= kSumsInFlight * lanes_;
    for (auto loop = free_.rbegin(); loop != free_.rend() && unrolled.size() < 2 && !is_short; ++loop) {
      if (!shares_vectors(*loop, terms) && sums > 1) continue;
      const int64_t size =
          even_tile(loop->extent, std::min(kSumsInFlight, std::max<int64_t>(most_sums() / sums, 1)));
      unrolled.insert(unrolled.begin(), split_off(*loop, "tile", size));
      sums *= size;
    }
    const int64_t vectors = std::clamp<int64_t>(kSumsInFlight / sums, 1, ceil_div(terms.extent, lanes_));
    arrange(unrolled, split_off(terms, "lane", vectors * lanes_));
  }

  void along_results(const Header& columns) {
    transpose_weights(columns);
    std::vector<Symbol> unrolled;
    int64_t rows = 1;
    const auto is_row = [&](const Header& loop) {
      return loop.var != columns.var && shares_vectors(loop, columns);
    };
    if (const auto loop = std::find_if(free_.rbegin(), free_.rend(), is_row); loop != free_.rend()) {
      rows = even_tile(loop->extent, std::max<int64_t>(most_sums() / (columns.extent > lanes_ ? 2 : 1), 1));
      unrolled.push_back(split_off(*loop, "tile", rows));
    }
    const int64_t most = std::clamp<int64_t>(most_sums() / rows, 1, kMostVectorsInRow);
    const int64_t in_row = ceil_div(columns.extent, lanes_);
    const Expr vectors = draft_.hole({HoleRole::Kind::Vector, name_}, "vectors",
                                     ladder(std::min(most, in_row)), even_tile(in_row, most));
    arrange(unrolled, split_off(columns, "lane", vectors * lanes_));
  }

  /// Copies an input that every step reads, so that the lanes find their elements side by side.
  void transpose_weights(const Header& columns) {
    constexpr double kStepsToRepayCopy = 4;
    for (const Expr& load : scattered_loads(columns)) {
      const Tensor source = draft_.tree().tensor(load.name());
      const auto along = std::ranges::find_if(
          load.args(), [&](const Expr& index) { return mentions(block_.bind(index), columns.var); });
      const bool is_argument = source.role == Role::Input || source.role == Role::Constant;
      if (!is_argument || along == load.args().end() || along + 1 == load.args().end() ||
          loads_in(load).size() > 1 || block_.loads_of({.outputs = {source.name}}).size() > 1 ||
          is_sparse(block_.stage) ||
          points_of(block_.stage.all_axes()) <
              kStepsToRepayCopy * static_cast<double>(element_count(source.shape)))
        continue;
      const Symbol copy = draft_.fresh_tensor_name(source.name.str() + "_transposed");
      draft_.add(step::CacheRead{source.name, name_, copy});
      step::Layout layout{copy};
      for (size_t d = 0; d < source.shape.size(); ++d) {
        if (&load.arg(d) != &*along) layout.order.emplace_back(d);
      }
      layout.order.emplace_back(along - load.args().begin());
      draft_.add(layout);
    }
  }

  Draft& draft_;
  Symbol name_;
  Block block_;
  int64_t lanes_;
  std::vector<Symbol> outer_;
  std::vector<Header> free_;
  std::vector<Header> reducing_;
};

/// Whether a loop could run anywhere in a step, since no dependence inside one step crosses it.
bool is_free_in_step(const PlacedBlock& placed, const Path& step, const Loop* loop,
                     const Dependences& dependences) {
  return !loop->reduces && loop->extent > 1 && !moves_limits(*placed.block, *loop) &&
         !dependences.carries(loop->var, names_before(placed.path, step.front()));
}

}  // namespace

double cycles_per_point(const Draft& draft, const Stage& stage, int64_t lanes) {
  cycles::Work work = arithmetic_of_term(stage, lanes);
  work.loads += static_cast<double>(stage.loads().size());
  work.stores += stage.reduction ? 0 : static_cast<double>(stage.outputs.size());
  const double share = expected_points(stage) / std::max(points_of(stage.all_axes()), 1.0);
  return share * cycles::cycles_for(work, draft.target()) / static_cast<double>(is_sparse(stage) ? 1 : lanes);
}

Path loops_of_step(const PlacedBlock& placed, const std::set<Symbol>& outer) {
  const auto is_outer = [&](const Loop* loop) { return loop->is_shared || outer.contains(loop->var); };
  return {std::find_if(placed.path.rbegin(), placed.path.rend(), is_outer).base(), placed.path.end()};
}

const Loop* vector_loop_of(const PlacedBlock& placed, const Path& step, const Dependences& dependences) {
  const auto last =
      std::find_if(step.rbegin(), step.rend(), [](const Loop* loop) { return loop->extent > 1; });
  if (last == step.rend()) return nullptr;
  const std::vector<Symbol> outer = names_before(placed.path, *last);
  const bool may_be_cut = *last == step.back() && (*last)->extent > kLongestUnrolledVector;
  if (!(may_be_cut ? dependences.carries_within_case((*last)->var, outer)
                   : dependences.carries((*last)->var, outer)))
    return *last;
  const auto free = std::find_if(step.rbegin(), step.rend(), [&](const Loop* loop) {
    return is_free_in_step(placed, step, loop, dependences);
  });
  return free == step.rend() ? nullptr : *free;
}

std::vector<StepSharing> plan_step_sharing(const Draft& draft, Symbol any_stage,
                                           const std::set<Symbol>& outer, const Dependences& dependences) {
  std::vector<StepSharing> found;
  for (const auto& [block, path] : draft.tree().nest_with(any_stage)) {
    const auto is_free = [&, &around = path](const Loop* loop) {
      return !loop->reduces && loop->extent > 1 && !outer.contains(loop->var) &&
             !dependences.carries(loop->var, names_before(around, loop));
    };
    const auto free = std::ranges::find_if(path, is_free);
    if (free == path.end()) continue;
    const int64_t lanes = draft.lanes(block->stage);
    auto entry = std::ranges::find(found, (*free)->var, &StepSharing::loop);
    if (entry == found.end())
      entry = found.insert(entry, {(*free)->var, (*free)->owner, (*free)->extent, 1, 0});
    entry->cycles += points_on({free, path.end()}) * cycles_per_point(draft, block->stage, lanes);
    if (std::all_of(free + 1, path.end(),
                    [](const Loop* loop) { return loop->reduces || loop->extent == 1; }))
      entry->granule =
          std::min(kSumsInFlight * lanes, ceil_div(entry->extent, int64_t{draft.target().threads}));
  }
  std::erase_if(found, [&](const StepSharing& each) {
    return draft.target().threads == 1 || each.cycles < draft.target().costs.fork;
  });
  return found;
}

Symbol share_step(Draft& draft, const StepSharing& sharing) {
  const Target& target = draft.target();
  // With one chunk for each thread, a core finds its part of the last step in its own cache.
  const int64_t affordable =
      std::clamp<int64_t>(static_cast<int64_t>(sharing.cycles / target.costs.fork), 2, target.threads);
  const Expr chunks =
      draft.hole({HoleRole::Kind::Parallel, sharing.stage}, "chunks",
                 ladder(std::min<int64_t>(sharing.extent, 4 * int64_t{target.threads})), affordable);
  const Symbol chunk = sharing.loop.dot("chunk");
  draft.add(step::Split{sharing.loop,
                        ceil_div(ceil_div(sharing.extent, sharing.granule), chunks) * sharing.granule, chunk,
                        sharing.loop});
  draft.add(step::Parallel{{chunk}}, uses_threads(draft, sharing.stage, sharing.cycles,
                                                  sharing.cycles > kForksInSharedStep * target.costs.fork));
  return chunk;
}

void schedule_step(Draft& draft, Symbol stage, const std::set<Symbol>& outer, const Dependences& dependences,
                   bool has_few_terms) {
  const PlacedBlock placed = draft.tree().find_block(stage);
  const Path step = loops_of_step(placed, outer);
  if (placed.block->stage.reduction) {
    Path free;
    std::ranges::copy_if(step, std::back_inserter(free),
                         [&](const Loop* loop) { return is_free_in_step(placed, step, loop, dependences); });
    return ReductionStep(draft, placed, step, free).schedule(has_few_terms);
  }
  const Loop* along = vector_loop_of(placed, step, dependences);
  if (along == nullptr) return;
  const Symbol loop = along->var;
  const int64_t lanes = draft.lanes(placed.block->stage);
  std::vector<Symbol> order = names_of(step);
  const bool is_innermost = std::all_of(std::ranges::find(step, along) + 1, step.end(),
                                        [](const Loop* inner) { return inner->extent == 1; });
  if (placed.block->stage.is_recurrence() && along == step.back()) return draft.add(step::Vectorize{loop});
  // Sequences that lie far apart take a vector at a time, which is quite enough to keep the core busy.
  order.push_back(loop.dot("lane"));
  draft.add(step::Split{loop, is_innermost ? kSumsInFlight * lanes : lanes, loop, order.back()});
  if (!draft.ends_with_loops(stage, order)) draft.add(step::Reorder{order});
  draft.add(step::Vectorize{order.back()});
}

}  // namespace lw::rules
