#include "frontend/ops/winograd_guard.h"

#include <algorithm>
#include <ranges>
#include <set>

#include "compiler/ir/simplify.h"
#include "compiler/ir/traverse.h"
#include "frontend/ops/build.h"
#include "frontend/ops/elementwise.h"
#include "frontend/ops/stage_builder.h"
#include "support/base/arithmetic.h"

namespace lw::ops {
namespace {

/// A result's error is up to 5e-6 of its tile's largest window, and so up to 1.6e-4 of its own.
constexpr double kMostContrast = 32;
/// A tap that is all but zero, as in a causal mask, would let in what it is meant to keep out.
constexpr double kMostTapContrast = 256;
/// One sum of magnitudes stands for all filters, so none may ignore a channel that the others read. Trained
/// networks reach about 700.
constexpr double kMostChannelContrast = 4096;
/// Training leaves some filters and channels this much weaker than the rest, with noise for weights.
constexpr double kDeadWeights = 0x1p-20;
/// The transforms magnify a weight or a cell by less than this.
constexpr double kHeadroom = 0x1p20;
/// With weights that count as at least 1 / kHeadroom, this leaves every cell its headroom.
constexpr double kLargestWindow = 0x1p84;

Expr real(double value) { return constant(DType::F32, value); }

class GuardBuilder : StageBuilder {
 public:
  /// `guard` has the stages behind the correlation's operands.
  GuardBuilder(Computation& guard, const Correlation& correlation)
      : StageBuilder(guard),
        guard_(guard),
        slides_(correlation.slides),
        depth_(correlation.depth),
        image_(correlation.image),
        weights_(correlation.weights) {
    const Shape shape = guard_.tensor(image_.name()).shape;
    std::vector<Expr> indices = image_.args();
    for (const Correlation::Slide& slide : slides_) {
      cells_.push_back(
          {fresh("cell"), shape[slide.dimension],
           open_reach(indices[slide.dimension], joined(correlation.others, {slide.position, slide.tap}))});
      indices[slide.dimension] = cells_.back().var();
      taps_.push_back(slide.tap);
    }
    image_ = image_.with(indices);
    for (const Axis& axis : correlation.others) sort_axis(axis);
  }

  Computation build(const std::vector<int64_t>& results) && {
    const std::vector<Axis> weight_groups = those_in(weights_, groups_);
    const std::vector<Axis> channels = joined(weight_groups, depth_);
    const std::vector<Axis> filters = joined(weight_groups, filters_);
    const Expr peak = fold("peak", joined(filters, depth_), Op::Max, taps_, magnitude(weights_));
    const Expr largest = fold("largest", channels, Op::Max, filters_, peak);
    const Expr dead = fold("strongest", {}, Op::Max, channels, largest) * real(kDeadWeights);
    const Expr weights_fail = are_hand_made(joined(filters, depth_), peak) || masks_a_tap(filters, dead) ||
                              masks_a_channel(filters, peak, largest, dead);

    const Expr reach =
        fold("reach", channels, Op::Max, {}, maximum(largest * real(kHeadroom), real(1 / kHeadroom)));
    const Expr cell = fold("cells", joined(groups_, cells_), Op::Add, depth_, magnitude(image_) * reach);
    const Expr tiles_fail = has_uneven_tile(window_sums(cell), results);
    guard_.add_map(fresh("holds"), {}, !(weights_fail || tiles_fail), Role::Output);

    // Each cell is read once, so a padded copy would only cost time.
    const Stage* source = guard_.producer(image_.name());
    if (source != nullptr && !source->reduction && !source->is_recurrence())
      guard_.hints.push_back({source->name(), Hint::Kind::Inline});
    return with_canonical_names(guard_);
  }

 private:
  /// Puts an axis of the results among the groups, the phases and the filters.
  void sort_axis(const Axis& axis) {
    const bool is_phase = std::ranges::any_of(
        slides_, [&](const Correlation::Slide& slide) { return mentions(slide.offset, axis.name); });
    if (!mentions(image_, axis.name)) {
      if (is_phase) phases_.push_back(axis);
      if (mentions(weights_, axis.name)) filters_.push_back(axis);
    } else if (is_phase || !split_into_groups(axis)) {
      groups_.push_back(axis);
    }
  }

  /// In a grouped convolution the image is read at `filter / n`, so n filters share one guard.
  bool split_into_groups(const Axis& axis) {
    int64_t size = 0;
    visit(image_, [&](const Expr& expr) {
      if (expr.op() == Op::Div && expr.arg(0) == axis.var()) size = expr.arg(1).as_integer().value_or(0);
    });
    if (size < 2 || axis.extent % size != 0) return false;
    const Axis group{fresh("group"), axis.extent / size};
    const Axis member{fresh("member"), size};
    const Substitution parts{{axis.name, group.var() * size + member.var()}};
    const Expr shared = simplify(substitute(image_, parts), ranges_over({group, member}));
    if (mentions(shared, member.name)) return false;
    image_ = shared;
    weights_ = substitute(weights_, parts);
    groups_.push_back(group);
    filters_.push_back(member);
    return true;
  }

  /// Whether a filter that is not `dead` all but ignores one of its taps.
  Expr masks_a_tap(const std::vector<Axis>& filters, const Expr& dead) {
    const Expr tap = fold("tap", joined(filters, taps_), Op::Max, depth_, magnitude(weights_));
    const Expr strongest = fold("strongest", filters, Op::Max, taps_, tap);
    return any(joined(filters, taps_), dead < strongest && tap * real(kMostTapContrast) < strongest);
  }

  /// Whether such a filter all but ignores a channel. `peak` is the largest weight that it has for one, and
  /// `largest` the largest that any filter has.
  Expr masks_a_channel(const std::vector<Axis>& filters, const Expr& peak, const Expr& largest,
                       const Expr& dead) {
    const Expr share = peak / maximum(largest, dead);
    const Expr best_share = fold("share", filters, Op::Max, depth_, share);
    const Expr is_alive = dead < fold("strongest", filters, Op::Max, depth_, peak) && dead < largest;
    return any(joined(filters, depth_), is_alive && share * real(kMostChannelContrast) < best_share);
  }

  /// For each result, how large its terms can be together.
  Expr window_sums(const Expr& cell) {
    std::vector<Axis> axes = joined(groups_, phases_);
    Substitution window;
    for (size_t d = 0; d < slides_.size(); ++d) {
      const Correlation::Slide& slide = slides_[d];
      axes.push_back(slide.position);
      window.emplace_back(cells_[d].name, simplify(slide.position.var() * slide.stride +
                                                   slide.tap.var() * slide.dilation + slide.offset));
    }
    return fold("windows", axes, Op::Add, taps_, substitute(cell, window));
  }

  Expr has_uneven_tile(const Expr& window, const std::vector<int64_t>& results) {
    std::vector<Axis> tiles = joined(groups_, phases_);
    std::vector<Axis> members;
    Substitution positions;
    for (size_t d = 0; d < slides_.size(); ++d) {
      const auto& [dimension, position, tap, stride, dilation, offset] = slides_[d];
      // A dilated window has a run of tiles for each phase, and the last tile may be partial.
      const Axis tile =
          axis_over(fresh("tile"), simplify(parts_of(position.size(), results[d] * dilation) * dilation));
      const Axis member{fresh("result"), results[d]};
      const Expr place =
          (tile.var() / dilation * results[d] + member.var()) * dilation + tile.var() % dilation;
      positions.emplace_back(position.name,
                             simplify(minimum(place, position.size() - 1), ranges_over({tile, member})));
      tiles.push_back(tile);
      members.push_back(member);
    }
    const Expr largest = fold("most", tiles, Op::Max, members, substitute(window, positions));
    const Expr least = fold("least", tiles, Op::Min, members, substitute(window, positions));
    // A comparison with NaN is false.
    return any(tiles, !(largest <= least * real(kMostContrast) && largest <= real(kLargestWindow)));
  }

  Computation& guard_;
  const std::vector<Correlation::Slide>& slides_;
  const std::vector<Axis>& depth_;
  /// Over `groups_`, `cells_` and `depth_`.
  Expr image_;
  Expr weights_;
  /// For each slide, an axis over the image and one over the window.
  std::vector<Axis> cells_;
  std::vector<Axis> taps_;
  /// The axes along which results read other images, such as a batch's; those along which they read other
  /// cells of one; and those along which they read other weights for the same image.
  std::vector<Axis> groups_;
  std::vector<Axis> phases_;
  std::vector<Axis> filters_;
};

}  // namespace

Computation winograd_guard(const Computation& computation, const Correlation& correlation,
                           const std::vector<int64_t>& results) {
  Computation guard = stages_behind(computation, {correlation.image.name(), correlation.weights.name()});
  return GuardBuilder(guard, correlation).build(results);
}

}  // namespace lw::ops
