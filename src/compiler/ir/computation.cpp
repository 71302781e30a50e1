#include "compiler/ir/computation.h"

#include <algorithm>

#include "compiler/ir/masks.h"
#include "compiler/ir/open_sizes.h"
#include "compiler/ir/traverse.h"
#include "support/base/error.h"

namespace lw::inline ir {
namespace {

bool is_bounded(const Axis& axis) { return axis.bound.has_value(); }

}  // namespace

Expr Tensor::operator()(std::vector<Expr> indices) const {
  if (indices.size() != shape.size()) {
    fail("{} has {} dimensions, but is read with {} indices", name, shape.size(), indices.size());
  }
  return Expr::load(name, type, std::move(indices));
}

int64_t Tensor::footprint() const {
  if (element_count(shape) == 0) return 0;
  int64_t last = 0;
  for (size_t d = 0; d < shape.size(); ++d) last += (shape[d] - 1) * strides[d];
  return last + 1;
}

std::vector<Expr> vars_of(const std::vector<Axis>& axes) {
  std::vector<Expr> vars;
  vars.reserve(axes.size());
  for (const Axis& axis : axes) vars.push_back(axis.var());
  return vars;
}

Shape extents_of(const std::vector<Axis>& axes) {
  Shape extents(axes.size());
  std::ranges::transform(axes, extents.begin(), &Axis::extent);
  return extents;
}

double points_of(const std::vector<Axis>& axes) {
  double points = 1;
  for (const Axis& axis : axes) points *= static_cast<double>(axis.extent);
  return points;
}

Combiner Combiner::of(Op op, DType type) {
  Scalar initial = Scalar::from_integer(type, op == Op::Mul ? 1 : 0);
  if (op == Op::Max) initial = Scalar::lowest(type);
  if (op == Op::Min) initial = Scalar::highest(type);
  // No axis can have these names.
  const Symbol accumulated = "%so_far";
  const Symbol next = "%next";
  return {.initial = {Expr(initial)},
          .accumulated = {accumulated},
          .next = {next},
          .result = {Expr::make(op, {Expr::var(accumulated, type), Expr::var(next, type)})}};
}

std::optional<Op> Combiner::builtin() const {
  if (result.size() != 1) return std::nullopt;
  const Op op = result[0].op();
  if (op != Op::Add && op != Op::Mul && op != Op::Max && op != Op::Min) return std::nullopt;
  const DType type = result[0].type();
  const std::vector<Expr> operands{Expr::var(accumulated[0], type), Expr::var(next[0], type)};
  if (result[0].args() != operands || initial != of(op, type).initial) return std::nullopt;
  return op;
}

std::vector<Axis> Stage::all_axes() const {
  std::vector<Axis> all = axes;
  if (reduction) all.insert(all.end(), reduction->axes.begin(), reduction->axes.end());
  return all;
}

std::vector<Expr> Stage::loads() const {
  std::vector<Expr> all;
  for (const Expr& value : values) {
    for (const Expr& load : loads_in(value)) {
      if (std::ranges::find(all, load) == all.end()) all.push_back(load);
    }
  }
  return all;
}

bool Stage::reads(Symbol tensor) const {
  return std::ranges::any_of(loads(), [&](const Expr& load) { return load.name() == tensor; });
}

bool Stage::is_recurrence() const {
  return is_in_system || std::ranges::any_of(outputs, [&](Symbol output) { return reads(output); });
}

bool Stage::reads_open_size() const {
  constexpr double kMostRoomToFill = 1 << 20;
  double room = 1;
  for (const Axis& axis : axes) room *= static_cast<double>(axis.bound ? room_for(*axis.bound) : axis.extent);
  return (reduction && std::ranges::any_of(reduction->axes, is_bounded)) ||
         (room > kMostRoomToFill && has_bounds()) ||
         std::ranges::any_of(values, [](const Expr& value) { return contains(value, Op::Size); });
}

bool Stage::has_bounds() const {
  return std::ranges::any_of(axes, is_bounded) ||
         (reduction && std::ranges::any_of(reduction->axes, is_bounded));
}

const Reduction& reduction_of(const Stage& stage) {
  if (!stage.reduction) internal_error("this stage is no reduction");
  return *stage.reduction;
}

Tensor Computation::add_input(Symbol name, DType type, Shape shape, Role role) {
  if (find(name) != nullptr) fail("{} is defined twice", name);
  element_count(shape);
  Shape strides = row_major_strides(shape);
  return tensors.emplace_back(Tensor{name, role, type, std::move(shape), std::move(strides)});
}

Tensor Computation::add_map(Symbol name, std::vector<Axis> axes, Expr value, Role role) {
  add_stage({.outputs = {name}, .axes = std::move(axes), .values = {std::move(value)}}, role);
  return tensors.back();
}

Tensor Computation::add_reduction(Symbol name, std::vector<Axis> axes, Op combine, std::vector<Axis> over,
                                  Expr value, Role role) {
  Reduction reduction{std::move(over), Combiner::of(combine, value.type())};
  add_stage({{name}, std::move(axes), std::move(reduction), {std::move(value)}}, role);
  return tensors.back();
}

void Computation::add_stage(Stage stage, Role role) {
  const std::vector<Expr>& results = stage.reduction ? stage.reduction->combiner.initial : stage.values;
  if (results.size() != stage.outputs.size() || stage.values.size() != stage.outputs.size()) {
    fail("{} needs one value for each of its {} outputs", stage.name(), stage.outputs.size());
  }
  for (size_t i = 0; i < results.size(); ++i) {
    add_input(stage.outputs[i], results[i].type(), extents_of(stage.axes), role);
  }
  stages.push_back(std::move(stage));
}

const Tensor* Computation::find(Symbol name) const {
  const auto found = std::ranges::find(tensors, name, &Tensor::name);
  return found == tensors.end() ? nullptr : &*found;
}

const Tensor& Computation::tensor(Symbol name) const {
  const Tensor* found = find(name);
  if (found == nullptr) fail("there is no tensor {}", name);
  return *found;
}

Tensor& Computation::tensor(Symbol name) {
  return tensors[&std::as_const(*this).tensor(name) - tensors.data()];
}

const Stage* Computation::producer(Symbol tensor) const {
  const auto found = std::ranges::find_if(
      stages, [&](const Stage& stage) { return std::ranges::count(stage.outputs, tensor) > 0; });
  return found == stages.end() ? nullptr : &*found;
}

std::vector<Tensor> Computation::arguments() const {
  std::vector<Tensor> result;
  for (const Tensor& given : tensors) {
    if (given.role == Role::Input || given.role == Role::Constant) result.push_back(given);
  }
  for (const Stage& stage : stages) {
    for (const Symbol output : stage.outputs) {
      if (tensor(output).role == Role::Output) result.push_back(tensor(output));
    }
  }
  return result;
}

double Computation::flops() const {
  double total = 0;
  std::vector<Symbol> known_at_load;
  for (const Tensor& given : tensors) {
    if (given.role == Role::Constant) known_at_load.push_back(given.name);
  }
  for (const Stage& stage : stages) {
    const auto is_known = [&](const Expr& load) {
      return std::ranges::count(known_at_load, load.name()) > 0;
    };
    if (tensor(stage.name()).role == Role::Temporary && std::ranges::all_of(stage.loads(), is_known)) {
      known_at_load.insert(known_at_load.end(), stage.outputs.begin(), stage.outputs.end());
      continue;
    }
    double each_point = 0;
    const auto count = [&](const Expr& expr) {
      const bool computes = expr.op() >= Op::Neg && expr.op() <= Op::Max;
      if (computes && expr.type() != DType::I64 && expr.type() != DType::Bool) each_point += 1;
    };
    for (const Expr& value : stage.values) visit(value, count);
    if (stage.reduction) {
      for (const Expr& result : stage.reduction->combiner.result) visit(result, count);
    }
    total += each_point * expected_points(stage);
  }
  return total;
}

}  // namespace lw::inline ir
