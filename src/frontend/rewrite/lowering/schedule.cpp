// A loop's index says which digit of which axis it runs over, and so which splits lead to it.

#include <algorithm>
#include <ranges>
#include <utility>

#include "frontend/rewrite/lowering/lowered_term.h"
#include "support/base/error.h"

namespace lw::rise {
namespace {

class StageScheduler {
 public:
  StageScheduler(const Indices& indices, const TracedStage& stage, const StageNames& names)
      : indices_(indices), stage_(stage), name_(names[stage.outputs.front()]) {
    for (size_t d = 0; d < stage.axes.size(); ++d)
      cover(stage.axes[d], name_.dot(names.axis(stage, stage.axes[d]).str()), d >= stage.captured);
    for (const Expr& axis : stage.over) cover(axis, name_.dot(names.axis(stage, axis).str()), true);
  }

  /// By the loops' ids. A loop of one iteration has none, and nor has one that repeats another's index.
  [[nodiscard]] const std::map<size_t, Symbol>& loop_names() const { return loop_names_; }

  [[nodiscard]] Nest nest() const {
    Nest nest{name_};
    for (const TracedLoop& loop : stage_.loops) {
      if (loop_names_.contains(loop.id)) nest.loops.push_back({loop.primitive, loop.length});
    }
    return nest;
  }

  /// A loop whose elements a view deals out anew, as `split` does, runs over no digit of an axis.
  void refuse_lost_marks() const {
    for (const TracedLoop& loop : stage_.loops) {
      const auto stands_for_it = [&](const TracedLoop& other) {
        return other.index == loop.index && loop_names_.contains(other.id);
      };
      const LoopKind kind = loop_kind(loop.primitive);
      if (kind == LoopKind::Serial || loop.index == 0 || std::ranges::any_of(stage_.loops, stands_for_it))
        continue;
      fail(
          "the {} loop over {} cannot be kept, since its result is reshaped: reshape its input instead, or "
          "store the result with toMem",
          keyword_of(kind), loop.length.text());
    }
  }

  /// `number` makes a step's number of a size.
  void add_steps(Schedule& steps, const std::function<Expr(const Size&)>& number) const {
    if (stage_.panel)
      steps.emplace_back(step::Pack{name_, stage_.panel->first, number(stage_.panel->second)});
    for (const auto& [loop, radix] : splits_)
      steps.emplace_back(step::Split{loop, number(radix), loop.dot("o"), loop.dot("i")});
    step::Reorder order;
    Schedule marks;
    bool is_in_fold = false;
    bool has_array_accumulator = false;
    auto left_over = unwritten_;
    for (const TracedLoop& loop : stage_.loops) {
      const auto named = loop_names_.find(loop.id);
      if (named == loop_names_.end()) continue;
      const LoopKind kind = loop_kind(loop.primitive);
      if (kind == LoopKind::Vector)
        std::ranges::copy(std::exchange(left_over, {}), std::back_inserter(order.loops));
      order.loops.push_back(named->second);
      if (kind == LoopKind::Vector) marks.emplace_back(step::Vectorize{named->second});
      if (kind == LoopKind::Unrolled) marks.emplace_back(step::Unroll{{named->second}});
      if (kind == LoopKind::Parallel) marks.emplace_back(step::Parallel{{named->second}});
      // Unrolled and vector loops keep their accumulators in registers anyway.
      has_array_accumulator =
          has_array_accumulator || (is_in_fold && !is_fold(loop.primitive) && kind == LoopKind::Serial);
      is_in_fold = is_in_fold || is_fold(loop.primitive);
    }
    std::ranges::copy(left_over, std::back_inserter(order.loops));
    if (order.loops.size() > 1 && !loop_names_.empty()) steps.emplace_back(order);
    if (has_array_accumulator) steps.emplace_back(step::CacheWrite{name_});
    steps.insert(steps.end(), marks.begin(), marks.end());
  }

 private:
  void cover(const Expr& index, Symbol name, bool must_be_ordered) {
    // A fold over partial results gives way to the map that has made them.
    const auto maps_it = [&](const TracedLoop& loop) {
      return loop.index == index && !is_fold(loop.primitive);
    };
    for (const TracedLoop& loop : stage_.loops) {
      if (loop.index == index) {
        const auto map = std::ranges::find_if(stage_.loops, maps_it);
        loop_names_.emplace(map != stage_.loops.end() ? map->id : loop.id, name);
        return;
      }
      for (Expr digit = loop.index; const std::optional<Size> radix = indices_.radix_of(digit);
           digit = Expr(digit.arg(0))) {
        if (digit.arg(0) != index) continue;
        splits_.emplace_back(name, *radix);
        cover(index / digit.arg(1), name.dot("o"), true);
        cover(index % digit.arg(1), name.dot("i"), true);
        return;
      }
    }
    if (must_be_ordered) unwritten_.push_back(name);
  }

  const Indices& indices_;
  const TracedStage& stage_;
  Symbol name_;
  std::vector<std::pair<Symbol, Size>> splits_;
  std::map<size_t, Symbol> loop_names_;
  /// Loops that the term leaves to a view or a copy. They go inside all others but a vector loop.
  std::vector<Symbol> unwritten_;
};

bool reads(const TracedStage& reader, const TracedStage& producer) {
  const auto reads_it = [&](const Expr& expr) {
    return std::ranges::count(loads_in(expr), producer.outputs.front(), &Expr::name) > 0;
  };
  return std::ranges::any_of(reader.values, reads_it) || (reader.epilogue && reads_it(*reader.epilogue));
}

/// A serial stage that one parallel stage reads joins that stage's threads, as far inside as it repeats no
/// work.
std::optional<size_t> loop_of_reader(const Trace& trace, const TracedStage& stage) {
  const auto is_parallel = [](const TracedLoop& loop) {
    return loop_kind(loop.primitive) == LoopKind::Parallel;
  };
  const auto reads_it = [&](const TracedStage& other) { return reads(other, stage); };
  const auto reader = std::ranges::find_if(trace.stages, reads_it);
  if (stage.is_pinned || stage.over.empty() || std::ranges::any_of(stage.loops, is_parallel) ||
      std::ranges::count_if(trace.stages, reads_it) != 1 || reader->epilogue || reader->loops.empty() ||
      !is_parallel(reader->loops.front()))
    return std::nullopt;
  std::vector<Expr> loads = loads_in(reader->values.front());
  std::erase_if(loads, [&](const Expr& load) { return load.name() != stage.outputs.front(); });
  std::optional<size_t> innermost;
  for (const TracedLoop& loop : reader->loops) {
    Expr axis = loop.index;
    while (!axis.args().empty()) axis = Expr(axis.arg(0));
    const bool is_tile =
        loop_kind(loop.primitive) == LoopKind::Unrolled || loop_kind(loop.primitive) == LoopKind::Vector;
    if (loads.size() != 1 || is_tile || axis.op() != Op::Var || !mentions(loads.front(), axis.name())) break;
    innermost = loop.id;
  }
  return innermost;
}

autotune::Space space_of(const std::set<Symbol>& used, const Declarations& declarations) {
  std::vector<autotune::Parameter> holes;
  for (const auto& [name, values] : declarations.holes) {
    if (used.contains(name)) holes.push_back(make_hole(name, values));
  }
  std::vector<autotune::Constraint> constraints;
  for (const auto& [left, op, right] : declarations.constraints) {
    std::set<Symbol> names = left.with(declarations.sizes).names();
    names.merge(right.with(declarations.sizes).names());
    if (names.empty() || !std::ranges::includes(used, names)) continue;
    const Expr condition =
        Expr::make(op, {left.with(declarations.sizes).expr(), right.with(declarations.sizes).expr()});
    constraints.push_back(make_constraint(condition, {names.begin(), names.end()}));
  }
  return autotune::Space(std::move(holes), std::move(constraints));
}

}  // namespace

std::string to_text(const Nest& nest) {
  std::vector<std::string> loops;
  for (const auto& [primitive, length] : nest.loops) {
    const LoopKind kind = loop_kind(primitive);
    const std::string_view fold = kind == LoopKind::Serial ? "reduce" : "unrolled reduce";
    loops.push_back(fmt::format("{} {}", is_fold(primitive) ? fold : keyword_of(kind), length.text()));
  }
  return fmt::format("{}: {}", nest.stage, fmt::join(loops, ", "));
}

std::vector<Nest> LoweredTerm::nests() const {
  std::vector<Nest> all;
  for (const TracedStage& stage : trace_.stages) {
    Nest nest = StageScheduler(trace_.indices, stage, names_).nest();
    if (!nest.loops.empty()) all.push_back(std::move(nest));
  }
  return all;
}

Sketch LoweredTerm::sketch() const {
  Schedule steps;
  std::set<Symbol> holes;
  const auto number = [&](const Size& size) {
    const Size value = size.with(declarations_.sizes);
    holes.merge(value.names());
    return value.ceiling();
  };
  // Readers are placed before their producers.
  std::map<size_t, std::pair<const TracedStage*, Symbol>> placed_loops;
  for (const TracedStage& stage : std::views::reverse(trace_.stages)) {
    if (stage.epilogue) steps.emplace_back(step::Inline{names_.total_of(stage)});
    const std::optional<size_t> inside = stage.inside ? stage.inside : loop_of_reader(trace_, stage);
    const auto around = inside ? placed_loops.find(*inside) : placed_loops.end();
    const auto is_read_elsewhere = [&](const TracedStage& other) {
      return &other != around->second.first && reads(other, stage);
    };
    if (around != placed_loops.end() && std::ranges::none_of(trace_.stages, is_read_elsewhere))
      steps.emplace_back(step::ComputeAt{names_[stage.outputs.front()], around->second.second});
    const StageScheduler scheduler(trace_.indices, stage, names_);
    scheduler.refuse_lost_marks();
    scheduler.add_steps(steps, number);
    for (const auto& [id, name] : scheduler.loop_names()) placed_loops[id] = {&stage, name};
  }
  Sketch sketch{.space = space_of(holes, declarations_)};
  for (Step& step : steps) sketch.lines.push_back({std::move(step)});
  return sketch;
}

}  // namespace lw::rise
