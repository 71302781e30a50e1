#include "frontend/ops/stage_builder.h"

#include <fmt/core.h>

#include <algorithm>
#include <utility>

#include "compiler/ir/choose.h"
#include "frontend/ops/build.h"
#include "frontend/ops/sensitivity.h"

namespace lw::ops {

const Stage* stage_to_replace(const Computation& computation) {
  if (computation.stages.empty()) return nullptr;
  const Stage& largest = *std::ranges::max_element(
      computation.stages, {}, [](const Stage& stage) { return points_of(stage.all_axes()); });
  const bool has_hints = std::ranges::count(computation.hints, largest.name(), &Hint::stage) > 0;
  return largest.values.front().type() == DType::F32 && !has_hints ? &largest : nullptr;
}

Computation with_stage_replaced(const Computation& computation, const Stage& replaced,
                                const std::function<Expr(Computation&)>& add_stages) {
  Computation result{.tensors = computation.tensors, .hints = computation.hints};
  for (const Stage& stage : computation.stages) {
    if (&stage == &replaced) {
      const Expr value = add_stages(result);
      result.stages.push_back({stage.outputs, stage.axes, std::nullopt, {value}});
    } else {
      result.stages.push_back(stage);
    }
  }
  return with_canonical_names(result);
}

Symbol StageBuilder::fresh(std::string_view name) { return fmt::format("{}{}%", name, names_++); }

Expr StageBuilder::map(std::string_view name, const std::vector<Axis>& axes, const Expr& value) {
  return computation_->add_map(fresh(name), axes, value)(vars_of(axes));
}

Expr StageBuilder::fold(std::string_view name, const std::vector<Axis>& axes, Op combine,
                        const std::vector<Axis>& over, const Expr& value) {
  return add_fold(*computation_, fresh(name), axes, combine, over, value)(vars_of(axes));
}

Expr StageBuilder::any(const std::vector<Axis>& axes, const Expr& condition) {
  const Expr zero = constant(DType::F32, 0);
  return fold("any", {}, Op::Max, axes, select(condition, constant(DType::F32, 1), zero)) > zero;
}

Expr StageBuilder::are_hand_made(const std::vector<Axis>& axes, const Expr& weight) {
  const Expr steps = weight * constant(weight.type(), kStepsOfHandMadeWeights);
  return !any(axes, !equal(steps, Expr::make(Op::Round, {steps})));
}

Tensor StageBuilder::transformed(const Tensor& tensor, size_t dimension, const Matrix& matrix) {
  const Tensor table = add_table(matrix, tensor.type);
  std::vector<Axis> axes = computation_->producer(tensor.name)->axes;
  for (Axis& axis : axes) axis.name = fresh("i");
  const Expr element = tensor(vars_of(axes));
  const Axis summed = std::exchange(axes[dimension], {fresh("i"), table.shape[0]});
  const Expr factor = table({axes[dimension].var(), summed.var()});
  // The matrix's zeros are structural. Adding -0 changes nothing, so those terms vanish from the code.
  const Expr term =
      select(equal(factor, constant(tensor.type, 0)), constant(tensor.type, -0.0), factor * element);
  return computation_->add_reduction(fresh("transformed"), axes, Op::Add, {summed}, term);
}

Tensor StageBuilder::add_table(const Matrix& matrix, DType type) {
  const std::vector<Axis> axes{{fresh("row"), std::ssize(matrix)},
                               {fresh("column"), std::ssize(matrix.front())}};
  std::vector<Expr> rows;
  rows.reserve(matrix.size());
  for (const std::vector<double>& row : matrix) {
    std::vector<Expr> entries(row.size(), 0);
    std::ranges::transform(row, entries.begin(), [&](double entry) { return constant(type, entry + 0.0); });
    rows.push_back(choose(axes[1].var(), entries));
  }
  return computation_->add_map(fresh("matrix"), axes, choose(axes[0].var(), rows));
}

}  // namespace lw::ops
