// The leaf that suits any stage: loops in memory order, with vectors innermost and a few taps unrolled.
//
//   for y, x, s < 3:          =>  for y, x by 32:
//     Y[y, x] += X[y, x + s]        unroll s: sums += X[y, x + s : x + s + 32]
//                                   Y[y, x : x + 32] = sums

#include <algorithm>
#include <numeric>

#include "compiler/cycles/memory.h"
#include "compiler/rules/access.h"
#include "compiler/rules/leaves/stream_plan.h"
#include "compiler/rules/threads.h"
#include "compiler/schedule/legality.h"

namespace lw::rules {
namespace {

constexpr int64_t kMaxVectorsInStep = 8;

class StreamLeaf : public Leaf {
 public:
  StreamLeaf(const Draft& draft, const StageView& view, bool has_holes)
      : target_(draft.target()),
        stage_(view.stage),
        plan_(plan_stream(draft, view)),
        lanes_(draft.lanes(view.stage)),
        has_holes_(has_holes) {}

  [[nodiscard]] std::string_view name() const override { return "stream"; }

  [[nodiscard]] LeafCost cost(const Piece& piece) const override {
    return cost_of(plan_.choices[best_for(piece)], piece);
  }

  [[nodiscard]] std::optional<Piece> step(const Piece& piece) const override {
    const VectorChoice& choice = plan_.choices[best_for(piece)];
    Piece step = piece;
    for (const Axis& axis : plan_.outer) {
      int64_t& extent = step.extents[position_of(stage_, axis)];
      extent = choice.axis && choice.axis->name == axis.name ? std::min(extent, values_in_step(choice)) : 1;
    }
    return step;
  }

  LeafLoops schedule(Draft& draft, const Piece& piece, const Enclosure& enclosure) const override {
    const size_t best = best_for(piece);
    const VectorChoice& suggested = plan_.choices[best];
    std::vector<int64_t> choices;
    std::vector<int64_t> widths;
    if (has_holes_ && suggested.axis) {
      choices = up_to(std::ssize(plan_.choices));
      widths = {std::max<int64_t>(lanes_ / 2, 1)};
      for (const int64_t vectors : ladder(std::max(kMaxVectorsInStep, 2 * suggested.step_lanes / lanes_))) {
        if (vectors == 1 || vectors * lanes_ <= suggested.axis->extent) widths.push_back(vectors * lanes_);
      }
    }
    const Expr choice = draft.hole({HoleRole::Kind::Other, stage_.name()}, "vector_axis", choices,
                                   static_cast<int64_t>(best) + 1);
    const Expr width =
        draft.hole({HoleRole::Kind::Vector, stage_.name()}, "lanes", widths, suggested.step_lanes);
    for (size_t i = 0; i < plan_.choices.size(); ++i)
      draft.only_where(equal(choice, i + 1), [&] { arrange(draft, plan_.choices[i], width); });

    LeafLoops loops{loop_names(stage_, plan_.outer)};
    if (enclosure.is_alone) {
      share_out(draft, loops.outer, piece);
    } else if (!loops.outer.empty()) {
      loops.sites[Level::Step] = {{loops.outer.back()}};
    }
    return loops;
  }

 private:
  [[nodiscard]] static int64_t channels_of(const VectorChoice& choice) {
    return choice.joined ? choice.joined->extent : 1;
  }

  /// Of the choice's own axis. A joined axis makes a step longer, so that each starts at the same channel.
  [[nodiscard]] int64_t values_in_step(const VectorChoice& choice) const {
    return choice.lanes == 1 ? choice.step_lanes / lanes_
                             : choice.step_lanes / std::gcd(channels_of(choice), lanes_);
  }

  /// Whether a step takes its vectors one at a time, so that the sums of its unrolled results fit the
  /// registers.
  [[nodiscard]] bool loops_over_vectors(const VectorChoice& choice) const {
    return !choice.reduces && choice.lanes > 1 && !choice.joined &&
           !without(choice.unrolled, plan_.reduced).empty();
  }

  [[nodiscard]] LeafCost cost_of(const VectorChoice& choice, const Piece& piece) const {
    const double results = piece.points_along(stage_, stage_.axes);
    const double terms = piece.points_along(stage_, plan_.reduced);
    const int64_t length = choice.axis ? piece.along(stage_, *choice.axis) * channels_of(choice) : 1;
    // The vectors for each point, with those that are partly empty.
    const double share = static_cast<double>(ceil_div(length, choice.lanes)) / static_cast<double>(length);
    const auto in_step = static_cast<double>(std::max<int64_t>(
        ceil_div(std::min(length, values_in_step(choice) * channels_of(choice)), choice.lanes), 1));
    const double copies =
        piece.points_along(stage_, choice.unrolled) * (loops_over_vectors(choice) ? 1 : in_step);

    const double result_vectors = choice.reduces ? results : results * share;
    const double term_vectors = results * terms * share;
    double cycles = cycles::cycles_for(
        cycles::Work().add(choice.term, term_vectors).add(choice.result, result_vectors), target_);
    // Consecutive results overlap in the core, but a long sum waits for each of its own additions.
    if (terms * (choice.reduces ? share : 1) > target_.costs.loop &&
        without(plan_.reduced, choice.unrolled).size() > 0)
      cycles = std::max(cycles, term_vectors / copies * cycles::sum_latency(target_));
    const double steps = term_vectors / copies;
    const double runs =
        results * terms / static_cast<double>(length) / piece.points_along(stage_, choice.unrolled);
    if (steps > 1) cycles += (steps / target_.costs.issue_width) + ((runs + 3) * target_.costs.loop / 4);
    const double versions = length % choice.lanes == 0 && !piece.has_edges ? 1 : 2;
    return {.cycles = cycles, .instructions = versions * copies * (choice.term.instructions() + 1)};
  }

  [[nodiscard]] size_t best_for(const Piece& piece) const {
    if (plan_.choices.size() == 1) return 0;
    const auto cycles = [&](const VectorChoice& choice) { return cost_of(choice, piece).cycles; };
    return std::ranges::min_element(plan_.choices, {}, cycles) - plan_.choices.begin();
  }

  /// Every choice leaves the outer loops the names of their axes.
  void arrange(Draft& draft, const VectorChoice& choice, const Expr& width) const {
    std::vector<Symbol> order = loop_names(stage_, plan_.outer);
    const auto append = [&](const std::vector<Axis>& axes) {
      std::ranges::copy(loop_names(stage_, axes), std::back_inserter(order));
    };
    append(plan_.inner);
    const auto first_inside = std::ssize(order);
    append(plan_.reduced);
    append(without(choice.unrolled, plan_.reduced));

    std::optional<Symbol> lanes;
    if (choice.axis) {
      const Symbol loop = loop_name(stage_, *choice.axis);
      if (choice.joined) join(draft, order, loop, loop_name(stage_, *choice.joined));
      const int64_t period = channels_of(choice) / std::gcd(channels_of(choice), lanes_);
      const Expr length = choice.lanes == 1
                              ? ceil_div(width, lanes_)
                              : minimum(width, kMaxVectorExtent / period / lanes_ * lanes_) * period;
      lanes = loop.dot("i");
      draft.add(step::Split{loop, length, loop, *lanes});
      if (loops_over_vectors(choice)) {
        order.insert(order.begin() + first_inside, loop.dot("vector"));
        draft.add(step::Split{*lanes, lanes_, loop.dot("vector"), *lanes});
      }
      order.push_back(*lanes);
    }
    if (!draft.ends_with_loops(stage_.name(), order)) draft.add(step::Reorder{order});
    std::vector<Symbol> unrolled = loop_names(stage_, choice.unrolled);
    if (lanes && choice.lanes == 1) unrolled.push_back(*lanes);
    if (!unrolled.empty()) draft.add(step::Unroll{unrolled});
    if (lanes && choice.lanes > 1) draft.add(step::Vectorize{*lanes});
  }

  static void join(Draft& draft, std::vector<Symbol> order, Symbol loop, Symbol narrow) {
    order.insert(std::ranges::find(order, loop) + 1, narrow);
    draft.add(step::Reorder{order});
    draft.add(step::Fuse{{loop, narrow}, loop});
  }

  void share_out(Draft& draft, std::vector<Symbol> outer, const Piece& piece) const {
    if (!has_holes_) {
      if (outer.size() > 1 && points_of(stage_.all_axes()) > kLargeAtLoad)
        draft.add(step::Parallel{{outer.begin(), outer.end() - 1}});
      return;
    }
    const double vectors = points_of(stage_.all_axes()) / static_cast<double>(lanes_);
    const double fetching = 2 * vectors * target_.vector_bytes / target_.costs.l2_bytes;
    distribute(draft, stage_.name(), outer, cost(piece).cycles + fetching);
  }

  const Target& target_;
  Stage stage_;
  StreamPlan plan_;
  int64_t lanes_;
  bool has_holes_;
};

}  // namespace

void add_stream(Leaves& leaves, const Draft& draft, const StageView& view) {
  leaves.push_back(
      std::make_shared<StreamLeaf>(draft, view, !is_known_at_load(draft.tree(), view.stage.name())));
}

void stream_plainly(Draft& draft, Symbol stage) {
  const StageView view = view_of(draft.tree(), *draft.tree().find_block(stage).block);
  StreamLeaf(draft, view, false).schedule(draft, Piece::whole(view.stage), {.is_alone = false});
  draft.scheduled.insert(stage);
}

}  // namespace lw::rules
