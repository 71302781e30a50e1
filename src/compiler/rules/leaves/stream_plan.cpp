#include "compiler/rules/leaves/stream_plan.h"

#include <algorithm>
#include <numeric>

#include "compiler/ir/contraction.h"
#include "compiler/ir/lanes.h"
#include "compiler/ir/masks.h"
#include "compiler/ir/simplify.h"
#include "compiler/rules/access.h"
#include "support/runtime/memory.h"

namespace lw::rules {
namespace {

constexpr int64_t kMaxNarrowExtent = 4;
// Enough vectors at a time to hide the latency of a reduction's chain.
constexpr int64_t kVectorsInFlight = 4;
// With more in a vector of a step, the core has enough to overlap, and more vectors would only be more code.
constexpr double kLightInstructions = 8;
// Unrolled rows lie far apart, and the processor fetches ahead only along a run of several lines.
constexpr int64_t kLinesPerStrip = 4;

bool has_index_from_data(const Expr& load) {
  return std::ranges::any_of(load.args(), [](const Expr& index) { return !loads_in(index).empty(); });
}

/// The axes of a stage that index results which an unrolled producer makes all at once. Its tables would not
/// fold if it were computed inside their loops.
std::vector<Axis> axes_made_together(const Draft& draft, const Stage& stage,
                                     std::map<Symbol, std::vector<Axis>>& of_producers) {
  std::vector<Axis> rest = stage.axes;
  for (const Expr& load : stage.loads()) {
    if (!draft.has_hint(load.name(), Hint::Kind::Unroll) || draft.has_hint(load.name(), Hint::Kind::Root))
      continue;
    const Stage& producer = draft.tree().find_block(load.name()).block->stage;
    if (producer.name() == stage.name()) continue;
    if (!of_producers.contains(producer.name()))
      of_producers.emplace(producer.name(), axes_made_together(draft, producer, of_producers));
    const std::vector<Axis> rolled =
        without(without(producer.axes, draft.hinted_axes(producer, Hint::Kind::Unroll)),
                of_producers.at(producer.name()));
    for (size_t d = 0; d < producer.axes.size(); ++d) {
      if (!is_among(producer.axes[d], rolled))
        std::erase_if(rest, [&](const Axis& axis) { return load.arg(d) == axis.var(); });
    }
  }
  return without(stage.axes, rest);
}

std::vector<Axis> axes_made_together(const Draft& draft, const Stage& stage) {
  std::map<Symbol, std::vector<Axis>> of_producers;
  return axes_made_together(draft, stage, of_producers);
}

class StreamPlanner {
 public:
  StreamPlanner(const Draft& draft, const StageView& view)
      : draft_(draft),
        tree_(draft.tree()),
        view_(view),
        stage_(view.stage),
        lanes_(draft.lanes(view.stage)),
        hinted_(draft.hinted_axes(view.stage, Hint::Kind::Vectorize)),
        source_(largest_load(tree_, stage_).value_or(view.written)),
        any_order_(stage_.reduction && stage_.reduction->combiner.builtin()) {}

  StreamPlan plan() && {
    order_axes();
    const std::vector<Axis> spatial = real_axes(plan_.outer);
    const std::vector<Axis> reduced = without(plan_.reduced, draft_.hinted_axes(stage_, Hint::Kind::Unroll));
    if (any_order_ && !reduced.empty()) {
      const Axis& axis = reduced.back();
      const bool is_contiguous = axis.extent >= lanes_ && stride_along(tree_, source_, axis) == 1;
      if (hinted_.empty() ? is_contiguous : is_among(axis, hinted_))
        add({.axis = axis, .lanes = lanes_, .reduces = true});
    }
    if (!spatial.empty() && (hinted_.empty() || plan_.choices.empty())) add_spatial(spatial);
    // Vectors would take longer to compile than they save in the one run.
    if (is_known_at_load(tree_, stage_.name()) && hinted_.empty() &&
        points_of(stage_.all_axes()) < kLargeAtLoad)
      plan_.choices.clear();
    if (plan_.choices.empty()) add({});
    return std::move(plan_);
  }

 private:
  void order_axes() {
    unrolled_ = without(draft_.hinted_axes(stage_, Hint::Kind::Unroll), hinted_);
    if (unrolled_.empty() && !is_known_at_load(tree_, stage_.name()))
      unrolled_ = without(short_axes(stage_), hinted_);
    plan_.outer = without(view_.order, unrolled_);
    const auto is_not_hinted = [&](const Axis& axis) { return !is_among(axis, hinted_); };
    std::ranges::stable_partition(plan_.outer, is_not_hinted);
    if (plan_.outer.size() > 1) {
      const std::vector<Axis> rest =
          without(plan_.outer, without(axes_made_together(draft_, stage_), {plan_.outer.back()}));
      plan_.inner = without(plan_.outer, rest);
      plan_.outer = rest;
    }
    const std::vector<Axis> spatial = real_axes(plan_.outer);
    if (spatial.size() > 1 && hinted_.empty() && is_narrow(spatial.back(), lanes_) &&
        spatial[spatial.size() - 2].extent > spatial.back().extent &&
        32 * points_of(unrolled_) <= kMaxUnrolledCopies) {
      narrow_ = spatial.back();
      plan_.outer = without(plan_.outer, {spatial.back()});
    }
    plan_.reduced = reduction_axes(stage_);
    if (!any_order_) return;
    plan_.reduced = in_memory_order(tree_, source_, plan_.reduced);
    std::ranges::stable_partition(plan_.reduced, is_not_hinted);
  }

  void add_spatial(const std::vector<Axis>& spatial) {
    const Axis& last = spatial.back();
    if (narrow_) add({.axis = last, .joined = narrow_, .lanes = lanes_});
    add({.axis = last, .lanes = lanes_});
    if (!hinted_.empty()) return;
    for (const Axis& axis : without(spatial, {last})) {
      if (axis.extent >= lanes_ && (stride_along(tree_, source_, axis) == 1 || last.extent < lanes_))
        add({.axis = axis, .lanes = lanes_});
    }
    if (std::ranges::any_of(stage_.loads(), has_index_from_data)) add({.axis = last});
  }

  void add(VectorChoice choice) {
    choice.unrolled = choice.axis ? without(unrolled_, {*choice.axis}) : unrolled_;
    if (narrow_ && !choice.joined) choice.unrolled.push_back(*narrow_);
    choice.term = arithmetic_of_term(stage_, choice.lanes);
    for (const Expr& load : stage_.loads()) {
      std::vector<Axis> sharing = choice.unrolled;
      std::erase_if(sharing, [&](const Axis& axis) { return mentions(load, axis.name); });
      choice.term.add(work_to_load(load, choice), 1 / points_of(sharing));
    }
    choice.result = work_of_result(view_, choice.reduces ? 1 : choice.lanes);
    if (choice.reduces) {
      // The lanes are added up by halves, each after the one before.
      choice.result.arithmetic += draft_.target().costs.loop;
    } else if (choice.lanes > 1 && Linear::of(offset_over_lanes(view_.written, choice)).slope(lane_) != 1) {
      choice.result.stores *= static_cast<double>(choice.lanes);
      choice.result.arithmetic += choice.result.stores;
    }
    choice.step_lanes = suggested_lanes(choice);
    plan_.choices.push_back(std::move(choice));
  }

  [[nodiscard]] int64_t suggested_lanes(const VectorChoice& choice) const {
    if (choice.reduces)
      return lanes_ * std::clamp<int64_t>(choice.axis.value_or(Axis{}).extent / lanes_, 1, kVectorsInFlight);
    if (is_known_at_load(tree_, stage_.name())) return lanes_;
    const bool unrolls_results = !without(choice.unrolled, plan_.reduced).empty();
    if (choice.lanes > 1 && !choice.joined && (unrolls_results || !plan_.inner.empty()))
      return lanes_ * kLinesPerStrip * LW_ALIGNMENT / draft_.target().vector_bytes;
    const bool is_light = choice.term.instructions() * points_of(choice.unrolled) <= kLightInstructions;
    return is_light && !choice.joined ? lanes_ * kVectorsInFlight : lanes_;
  }

  /// Where a load's elements lie for the lanes of a step's first vector, away from any edge.
  [[nodiscard]] Expr offset_over_lanes(const Expr& load, const VectorChoice& choice) const {
    if (!choice.axis) return 0;
    const int64_t channels = choice.joined ? choice.joined->extent : 1;
    const Expr step = Expr::var("%step");
    const Expr position = step * std::lcm(choice.lanes, channels) + Expr::var(lane_);
    Substitution values{{choice.axis->name, position / channels}};
    if (choice.joined) values.emplace_back(choice.joined->name, position % channels);
    Ranges ranges;
    for (const Axis& axis : stage_.all_axes()) ranges.set(axis.name, {0, axis.extent - 1});
    ranges.set(step.name(), {0, choice.axis->extent});
    ranges.set(lane_, {0, choice.lanes - 1});
    return simplify(substitute(interior_offset(tree_, load), values), ranges);
  }

  [[nodiscard]] cycles::Work work_to_load(const Expr& load, const VectorChoice& choice) const {
    // A line for each lane, none of which is still in the cache when the next row comes.
    constexpr double kLoadsForOwnLine = 6;
    if (choice.lanes == 1 || !choice.axis) return {.loads = 1};
    const std::optional<int64_t> known =
        choice.joined ? std::nullopt : stride_along(tree_, load, *choice.axis);
    const Expr offset = known ? Expr::var(lane_) * *known : offset_over_lanes(load, choice);
    const std::optional<int64_t> stride = Linear::of(offset).slope(lane_);
    if (stride == 0 || stride == 1) return {.loads = stride == 0 ? 0.5 : 1};
    const auto lanes = static_cast<double>(choice.lanes);
    if (const std::optional<LanePattern> pattern =
            lane_pattern(offset, lane_, static_cast<int>(choice.lanes))) {
      const double pieces = std::ceil((std::ranges::max(pattern->places) + 1) / lanes);
      return {.arithmetic = (2 * pieces) - 1, .loads = pieces};
    }
    const bool misses = std::min(std::abs(stride.value_or(0)), choice.axis->extent) >= kFarApart;
    return {.arithmetic = lanes * (has_index_from_data(load) ? 3 : 1),
            .loads = lanes * (misses ? kLoadsForOwnLine : 1)};
  }

  const Draft& draft_;
  const LoopTree& tree_;
  const StageView& view_;
  const Stage& stage_;
  int64_t lanes_;
  /// The axis that a hint asks to vectorise, if any.
  std::vector<Axis> hinted_;
  Expr source_;
  bool any_order_;
  Symbol lane_ = "%lane";
  std::vector<Axis> unrolled_;
  std::optional<Axis> narrow_;
  StreamPlan plan_;
};

}  // namespace

std::vector<Axis> short_axes(const Stage& stage) {
  // A 5 by 5 window. The other limit is on the operations of all copies together.
  constexpr double kMaxCopies = 32;
  constexpr double kMaxOperations = 2048;
  if (has_reuse(stage)) return {};
  std::vector<Axis> axes;
  const auto has_room_for = [&](double copies) {
    copies *= points_of(axes);
    return copies <= kMaxCopies && copies * operation_cost(stage.values) <= kMaxOperations;
  };
  const std::vector<Axis> scattered = scattered_axes(stage);
  const bool has_open_taps =
      std::ranges::any_of(reduction_axes(stage), [](const Axis& tap) { return tap.bound.has_value(); });
  if (scattered.empty() && !has_open_taps && has_room_for(points_of(reduction_axes(stage))))
    axes = real_axes(reduction_axes(stage));

  std::vector<Expr> indices =
      scattered.empty() ? std::vector<Expr>() : std::vector{stage.values.front().arg(0)};
  for (const Expr& load : stage.loads())
    std::ranges::copy_if(load.args(), std::back_inserter(indices),
                         [](const Expr& index) { return !loads_in(index).empty(); });
  const std::vector<Axis> spatial = real_axes(stage.axes);
  for (const Axis& axis : spatial) {
    const auto moves = [&](const Expr& index) { return mentions(index, axis.name); };
    if (!axis.bound && axis.extent <= kMaxNarrowExtent && spatial.size() > 1 && !indices.empty() &&
        std::ranges::none_of(indices, moves) && has_room_for(static_cast<double>(axis.extent))) {
      axes.push_back(axis);
    }
  }
  return axes;
}

bool is_narrow(const Axis& axis, int64_t lanes) {
  return !axis.bound && axis.extent > 1 && axis.extent <= kMaxNarrowExtent && axis.extent < lanes;
}

StreamPlan plan_stream(const Draft& draft, const StageView& view) {
  return StreamPlanner(draft, view).plan();
}

}  // namespace lw::rules
