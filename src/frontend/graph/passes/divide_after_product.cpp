// Moves a softmax's division past the product that reads it.
//
//   W[i, j] = E[i, j] / Total[i]        =>  Sums[i, d] = sum(j) E[i, j] * V[j, d]
//   Y[i, d] = sum(j) W[i, j] * V[j, d]      Y[i, d] = Sums[i, d] / Total[i]

#include "frontend/graph/passes/divide_after_product.h"

#include <algorithm>
#include <bit>

#include "compiler/ir/contraction.h"
#include "compiler/ir/traverse.h"
#include "frontend/graph/edit.h"

namespace lw::graph {
namespace {

/// Whether `total` is the reduction `combine` of the row in which `element` lies, for two loads in one map.
bool is_row_statistic(const Computation& computation, const Expr& total, Op combine, const Expr& element) {
  const Stage* stage = total.is_load() && element.is_load() ? computation.producer(total.name()) : nullptr;
  if (stage == nullptr || !stage->reduction || stage->reduction->combiner.builtin() != combine) return false;
  const Expr& term = stage->values.front();
  return term.is_load() && term.name() == element.name() && stage->axes.back().extent == 1;
}

/// Whether a map is `e / sum(e)` with `e = exp(x - max(x))`: no `e` exceeds 1, and the sum is at least 1.
bool is_softmax(const Computation& computation, const Stage& map) {
  const Expr& ratio = map.values.front();
  if (map.reduction || ratio.op() != Op::Div ||
      !is_row_statistic(computation, ratio.arg(1), Op::Add, ratio.arg(0))) {
    return false;
  }
  const Stage* power = computation.producer(ratio.arg(0).name());
  if (power == nullptr || power->reduction || power->values.front().op() != Op::Exp) return false;
  const Expr& shifted = power->values.front().arg(0);
  return shifted.op() == Op::Sub && is_row_statistic(computation, shifted.arg(1), Op::Max, shifted.arg(0));
}

}  // namespace

void divide_after_product(Computation& computation) {
  std::vector<Stage>& stages = computation.stages;
  const auto last = std::ranges::find_if(stages.rbegin(), stages.rend(), is_bilinear);
  if (last == stages.rend() || last->all_axes().size() != last->axes.size() + 1) return;
  const std::ptrdiff_t position = stages.rend() - last - 1;
  // A copy, since adding a stage moves the others.
  const Stage product = *last;  // NOLINT(performance-unnecessary-copy-initialization)
  const Expr& weight = product.values.front().arg(0);
  const Stage* softmax = computation.producer(weight.name());
  const Axis keys = product.all_axes().back();
  if (softmax == nullptr || !is_softmax(computation, *softmax) || weight.args().back() != keys.var()) return;
  Substitution point;
  for (size_t d = 0; d < softmax->axes.size(); ++d) point.emplace_back(softmax->axes[d].name, weight.arg(d));
  const Expr ratio = substitute(softmax->values.front(), point);
  const auto readers_of = [&](const Expr& load) {
    return std::ranges::count_if(stages, [&](const Stage& stage) { return stage.reads(load.name()); });
  };
  // The powers and their total are about to be scaled, which only their ratio does not notice.
  if (mentions(ratio.arg(1), keys.name) || readers_of(ratio.arg(0)) != 2 || readers_of(ratio.arg(1)) != 1)
    return;

  // As written, the weights add up to 1. Scaling them by a power of two, which the totals then undo exactly,
  // keeps their sum below that, so the product overflows no sooner.
  Expr& power = std::ranges::find(stages, ratio.arg(0).name(), &Stage::name)->values.front();
  power = power * constant(power.type(), 1 / static_cast<double>(std::bit_ceil<std::uint64_t>(keys.extent)));

  const Tensor sums = computation.add_reduction(product.name().dot("sums"), product.axes, Op::Add, {keys},
                                                ratio.arg(0) * product.values.front().arg(1));
  stages[position] = {.outputs = product.outputs,
                      .axes = product.axes,
                      .values = {sums(vars_of(product.axes)) / ratio.arg(1)}};
  std::rotate(stages.begin() + position, stages.end() - 1, stages.end());
  remove_unused(computation);
}

}  // namespace lw::graph
