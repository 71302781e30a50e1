#include "compiler/rules/leaves/panels.h"

#include <algorithm>
#include <numeric>

#include "compiler/rules/access.h"
#include "compiler/rules/leaves/stream_plan.h"

namespace lw::rules {

bool can_read_panels(const Stage& stage, const Expr& load, const Axis& axis) {
  const auto moves = [&](const Expr& index) { return mentions(index, axis.name); };
  const auto counts_whole_runs = [&](const Expr& index) {
    const Linear start = Linear::of(index - axis.var());
    return start.slope(axis.name) == 0 && start.constant == 0 && start.common_scale() % axis.extent == 0 &&
           !slides_along(stage, load, axis) && !contains(index, Op::Load);
  };
  return std::ranges::count(stage.loads(), load.name(), &Expr::name) == 1 &&
         std::ranges::count_if(load.args(), moves) == 1 &&
         counts_whole_runs(load.arg(dimension_along(load, axis)));
}

Symbol read_panels(Draft& draft, const Stage& stage, const Expr& load, const Axis& axis, const Expr& width,
                   const std::vector<ComputeSite>& compute_sites, const Expr& when,
                   const std::optional<Interleaving>& interleaving) {
  const size_t across = dimension_along(load, axis);
  // Other spatial dimensions, the panels, then the reduction's dimensions in the order of its loops.
  const std::vector<Axis> reduced = reduction_axes(stage);
  const auto rank = [&](size_t d) {
    if (d == across) return std::ptrdiff_t{0};
    const auto tap =
        std::ranges::find_if(reduced, [&](const Axis& k) { return mentions(load.arg(d), k.name); });
    return tap == reduced.end() ? -1 : 1 + (tap - reduced.begin());
  };
  std::vector<size_t> order(load.args().size());
  std::iota(order.begin(), order.end(), 0);
  std::ranges::stable_sort(order, {}, rank);

  const bool is_contiguous = stride_along(draft.tree(), load, axis) == 1;
  const Symbol copy = draft.fresh_tensor_name(load.name().str() + "_panels");
  const auto loop_over = [&](size_t d) { return copy.dot(fmt::format("d{}", d)); };
  draft.add(step::CacheRead{load.name(), stage.name(), copy}, when);
  draft.add(step::Layout{copy, {order.begin(), order.end()}}, when);
  draft.add(step::Pack{copy, across, width}, when);
  if (interleaving)
    draft.add(step::Pack{copy, dimension_along(load, interleaving->axis), interleaving->steps}, when);
  for (const ComputeSite& site : compute_sites)
    draft.add(step::ComputeAt{copy, site.loop}, when && site.when);

  const Halves panels = split(draft, loop_over(across), width, when);
  step::Reorder reorder;
  for (const size_t d : order) reorder.loops.push_back(d == across ? panels.outer : loop_over(d));
  reorder.loops.push_back(panels.inner);
  draft.add(reorder, when);
  const bool is_large =
      static_cast<double>(element_count(draft.tree().tensor(load.name()).shape)) >= kLargeAtLoad;
  if (compute_sites.empty() && is_large) draft.add(step::Parallel{{panels.outer}}, when);
  // For a copy that is made once, gathering vectors would only lengthen the compilation.
  // An interleaved one would scatter them.
  if (!interleaving && (!compute_sites.empty() || (is_contiguous && is_large)))
    draft.add(step::Vectorize{panels.inner}, when);
  draft.scheduled.insert(copy);
  return copy;
}

}  // namespace lw::rules
