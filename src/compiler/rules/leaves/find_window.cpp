#include "compiler/rules/leaves/find_window.h"

#include <algorithm>
#include <numeric>

#include "compiler/ir/simplify.h"
#include "compiler/rules/access.h"

namespace lw::rules {
namespace {

constexpr double kMaxUnrolledTaps = 49;
// A tile is a whole period wide, and must have room for several pixels.
constexpr int64_t kMaxPeriod = 3;

/// If a load gives runs of neighbouring channels one element each, and a vector's elements lie together: the
/// vectors after which the runs start with a vector again.
std::optional<int64_t> period_of_groups(const LoopTree& tree, const Expr& load, const Axis& channels,
                                        int64_t lanes) {
  for (int64_t size = 2; size < 2 * lanes; ++size) {
    const Axis groups{channels.name.dot("group"), channels.extent / size};
    const Expr by_groups = rewrite(load, [&](const Expr& expr) {
      return expr.op() == Op::Div && simplify(expr) == channels.var() / size ? groups.var() : expr;
    });
    if (by_groups == load || mentions(by_groups, channels.name)) continue;
    const int64_t stride = stride_along(tree, by_groups, groups).value_or(0);
    const int64_t period = size / std::gcd(size, lanes);
    const int64_t further_groups = ceil_div(lanes - std::gcd(size, lanes), size);
    if (stride > 0 && period <= kMaxPeriod && stride * further_groups < 2 * lanes) return period;
  }
  return std::nullopt;
}

}  // namespace

std::optional<Window> find_window(const Draft& draft, const Stage& stage) {
  const LoopTree& tree = draft.tree();
  if (!stage.reduction || real_axes(stage.axes).size() < 2) return std::nullopt;
  const std::vector<Axis> axes = in_memory_order(tree, written_element(tree, stage), stage.axes);
  const Axis& channels = axes.back();
  const Axis& row = axes[axes.size() - 2];
  if (!without(draft.hinted_axes(stage, Hint::Kind::Unroll), stage.reduction->axes).empty() ||
      !without(draft.hinted_axes(stage, Hint::Kind::Vectorize), {channels}).empty()) {
    return std::nullopt;
  }
  const bool may_reorder = stage.reduction->combiner.builtin() && !draft.has_loop_hints(stage);
  for (const Expr& load : stage.loads()) {
    const std::optional<int64_t> period = period_of_groups(tree, load, channels, draft.lanes(stage));
    const bool is_grouped = may_reorder && period;
    if ((!is_grouped && stride_along(tree, load, channels) != 1) || !slides_along(stage, load, row)) continue;
    Window window{stage, load, {axes.begin(), axes.end() - 2}, row, channels};
    for (const Axis& axis : stage.reduction->axes) {
      const bool is_depth = is_grouped && std::ranges::any_of(load.args(), [&](const Expr& index) {
                              return mentions(index, axis.name) && mentions(index, channels.name);
                            });
      (is_depth ? window.depth : window.taps).push_back(axis);
    }
    const auto is_across_row = [&](const Axis& tap) {
      return std::ranges::none_of(load.args(), [&](const Expr& index) {
        return mentions(index, tap.name) && mentions(index, row.name);
      });
    };
    if (stage.reduction->combiner.builtin()) std::ranges::stable_partition(window.taps, is_across_row);
    window.period = period.value_or(1);
    if (!window.taps.empty() && points_of(window.taps) <= kMaxUnrolledTaps) return window;
  }
  return std::nullopt;
}

}  // namespace lw::rules
