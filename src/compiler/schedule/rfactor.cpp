#include <algorithm>

#include "compiler/ir/masks.h"
#include "compiler/ir/traverse.h"
#include "compiler/schedule/apply_step.h"
#include "compiler/schedule/tree_edits.h"
#include "support/base/arithmetic.h"
#include "support/base/error.h"

namespace lw::inline schedule {
namespace {

/// A reduction's term with `index` in place of an axis. The last part may run past the end of that axis.
Expr term_at(const Stage& stage, const Axis& axis, const Expr& index, bool may_overrun) {
  const Expr& term = stage.values[0];
  if (!may_overrun || !stage.reduction) return substitute(term, {{axis.name, index}});
  const Expr& identity = stage.reduction->combiner.initial[0];
  if (scattered_axes(stage).empty())
    return select(index < axis.extent, substitute(term, {{axis.name, index}}), identity);
  // A scatter is known by its one select, whose whole condition is always evaluated.
  const Expr inside = substitute(term, {{axis.name, minimum(index, axis.extent - 1)}});
  return select(index < axis.extent && inside.arg(0), inside.arg(1), identity);
}

}  // namespace

void apply(LoopTree& tree, const step::Rfactor& rfactor) {
  const size_t position = tree.path_to(rfactor.loop).size() - 1;
  const Loop& loop = tree.loop(rfactor.loop);
  const PlacedBlock placed = tree.find_block(loop.owner);
  Block total = *placed.block;
  if (!loop.reduces || !total.stage.reduction) fail("it is not a reduction loop");
  Reduction& reduction = *total.stage.reduction;
  if (!reduction.combiner.builtin())
    fail("the combiner of {} may depend on how its values are grouped", loop.owner);
  if (total.stage.is_recurrence()) fail("{} is part of a recurrence; use precompute", loop.owner);
  require_untouched(placed);
  std::string part_name = "part";
  while (std::ranges::count(total.stage.all_axes(), Symbol(part_name), &Axis::name) > 0) part_name += "_";

  const size_t which = position - total.stage.axes.size();
  const Axis whole = reduction.axes[which];
  if (whole.bound) fail("the length of {} is not known until the run", rfactor.loop);
  const int64_t run = std::max<int64_t>(
      ceil_div(whole.extent, number_in(rfactor.parts, 1, kMaxElements, "the number of parts")), 1);
  const Axis part{part_name, ceil_div(whole.extent, run)};

  Stage partial{{rfactor.partial}, total.stage.axes};
  partial.axes.insert(partial.axes.begin(), part);
  Reduction runs = reduction;
  runs.axes[which].extent = run;
  partial.reduction = std::move(runs);
  const Expr index = part.var() * run + whole.var();
  partial.values = {term_at(total.stage, whole, index, whole.extent % run != 0)};
  const DType type = partial.values[0].type();
  const Shape shape = extents_of(partial.axes);
  element_count(shape);
  const Tensor partials{rfactor.partial, Role::Temporary, type, shape, row_major_strides(shape)};
  add_temporary(tree, partials);
  std::vector<Expr> indices = vars_of(partial.axes);
  indices[0] = whole.var();
  reduction.axes = {{whole.name, part.extent}};
  total.stage.values = {partials(indices)};

  const Shape partial_extents = extents_of(partial.all_axes());
  const Shape total_extents = extents_of(total.stage.all_axes());
  total.bindings.assign(total_extents.size(), 0);
  auto place = tree.root.body.erase(nest_of(tree.root, total.stage.name()));
  place = tree.root.body.insert(place, nest_with_new_names(tree, std::move(total), total_extents));
  tree.root.body.insert(place, nest_with_new_names(tree, make_block(std::move(partial)), partial_extents));
}

}  // namespace lw::inline schedule
