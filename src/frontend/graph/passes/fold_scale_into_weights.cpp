// Folds a batch normalisation into the convolution or product before it.
//
//   y = (sum(x * w) + b) * s + t  =>  at load: w2 = w * s, b2 = b * s + t
//                                     y = sum(x * w2) + b2

#include "frontend/graph/passes/fold_scale_into_weights.h"

#include <algorithm>
#include <unordered_map>

#include "compiler/ir/traverse.h"
#include "frontend/graph/edit.h"
#include "frontend/graph/magnitude.h"
#include "frontend/graph/structure.h"
#include "frontend/ops/build.h"

namespace lw::graph {
namespace {

bool is_moderate(const Array& floats) { return largest_magnitude(floats) <= kLargestModerateValue; }

/// `sum * scale + shift`, where a missing scale is 1 and a missing shift is 0.
struct Affine {
  std::optional<Expr> scale;
  std::optional<Expr> shift;
};

class ScaleFolding {
 public:
  ScaleFolding(const Graph& graph, Node& node, size_t position, size_t weight_side)
      : graph_(graph),
        computation_(std::get<Computation>(node.definition)),
        position_(position),
        weight_side_(weight_side),
        sum_(computation_.stages[position]),
        weight_(sum_.values.front().arg(weight_side)) {
    for (const Tensor& tensor : computation_.tensors) {
      if (tensor.role == Role::Input || tensor.role == Role::Constant)
        sources_.emplace(tensor.name, node.inputs.at(sources_.size()));
    }
    for (const Axis& axis : sum_.axes) {
      const bool indexes_weights = std::ranges::count(weight_.args(), axis.var()) > 0;
      (indexes_weights ? channels_ : others_).push_back(axis);
    }
  }

  void run() {
    Symbol last = sum_.name();
    Affine affine;
    while (const Stage* reader = only_reader_of(last)) {
      const Expr value = over_sum_axes(*reader);
      const std::optional<Affine> next = as_affine(value, last, affine);
      if (!next) break;
      affine = *next;
      last = reader->name();
    }
    // A literal scale is free on the accumulators; folding it would only change the rounding.
    if (!affine.scale || loads_in(*affine.scale).empty()) return;
    if (could_overflow(*affine.scale, affine.shift)) return;
    shift_result(last, affine.shift);
    scale_weights(*affine.scale);
    remove_unused(computation_);
  }

 private:
  /// A map of the same shape that alone reads a temporary.
  [[nodiscard]] const Stage* only_reader_of(Symbol tensor) const {
    const auto reads = [&](const Stage& stage) { return stage.reads(tensor); };
    if (computation_.tensor(tensor).role != Role::Temporary) return nullptr;
    if (std::ranges::count_if(computation_.stages, reads) != 1) return nullptr;
    const Stage& reader = *std::ranges::find_if(computation_.stages, reads);
    return !reader.reduction && extents_of(reader.axes) == extents_of(sum_.axes) ? &reader : nullptr;
  }

  [[nodiscard]] Expr over_sum_axes(const Stage& reader) const {
    Substitution renaming;
    for (size_t d = 0; d < reader.axes.size(); ++d)
      renaming.emplace_back(reader.axes[d].name, sum_.axes[d].var());
    return substitute(reader.values.front(), renaming);
  }

  [[nodiscard]] bool is_channel_constant(const Expr& expr) const {
    const auto is_constant = [&](const Expr& load) {
      return computation_.tensor(load.name()).role == Role::Constant;
    };
    const auto varies_along = [&](const Axis& axis) { return axis.extent > 1 && mentions(expr, axis.name); };
    return std::ranges::all_of(loads_in(expr), is_constant) && std::ranges::none_of(others_, varies_along) &&
           !contains(expr, Op::Size);
  }

  /// `expr` in terms of the sum, given that the tensor `previous` is `so_far`.
  [[nodiscard]] std::optional<Affine> as_affine(const Expr& expr, Symbol previous,
                                                const Affine& so_far) const {
    if (expr == computation_.tensor(previous)(vars_of(sum_.axes))) return so_far;
    if (expr.op() != Op::Add && expr.op() != Op::Mul) return std::nullopt;
    const size_t side = is_channel_constant(expr.arg(1)) ? 1 : 0;
    if (!is_channel_constant(expr.arg(side))) return std::nullopt;
    std::optional<Affine> affine = as_affine(expr.arg(1 - side), previous, so_far);
    if (!affine) return std::nullopt;

    Substitution zeros;
    for (const Axis& axis : others_) zeros.emplace_back(axis.name, 0);
    const Expr operand = substitute(expr.arg(side), zeros);
    auto& [scale, shift] = *affine;
    if (expr.op() == Op::Add) {
      shift = shift ? *shift + operand : operand;
    } else {
      scale = scale ? *scale * operand : operand;
      if (shift) shift = *shift * operand;
    }
    return affine;
  }

  [[nodiscard]] bool could_overflow(const Expr& scale, const std::optional<Expr>& shift) const {
    // The whole buffer, of which the weights may be a view: scanning it is quicker than interpreting.
    const std::optional<Constant>& weights = graph_.value(sources_.at(weight_.name())).constant;
    return !weights || !is_moderate(weights->buffer) || !is_moderate(for_each_channel(scale)) ||
           (shift && !is_moderate(for_each_channel(*shift)));
  }

  [[nodiscard]] Array for_each_channel(const Expr& channel_constant) const {
    Computation probe;
    std::vector<ValueId> constants;
    for (const Tensor& tensor : computation_.tensors) {
      if (tensor.role != Role::Constant) continue;
      probe.tensors.push_back(tensor);
      constants.push_back(sources_.at(tensor.name));
    }
    probe.add_map(sum_.name(), channels_, channel_constant, Role::Output);
    return graph_.evaluate(std::move(probe), constants);
  }

  /// Makes `last` the sum plus the shift, which leaves the maps between them unused.
  void shift_result(Symbol last, const std::optional<Expr>& shift) {
    Expr value = computation_.tensor(sum_.name())(vars_of(sum_.axes));
    if (shift) value = value + add_before_sum("shift", channels_, *shift)(vars_of(channels_));
    *std::ranges::find(computation_.stages, last, &Stage::name) =
        Stage{.outputs = {last}, .axes = sum_.axes, .values = {value}};
  }

  void scale_weights(const Expr& scale) {
    const Tensor weights = computation_.tensor(weight_.name());
    const std::vector<Axis> axes = ops::axes_over(weights.shape);
    Substitution channels;
    for (size_t d = 0; d < axes.size(); ++d) {
      if (weight_.arg(d).op() == Op::Var) channels.emplace_back(weight_.arg(d).name(), axes[d].var());
    }
    const Tensor scaled =
        add_before_sum("weights", axes, weights(vars_of(axes)) * substitute(scale, channels));
    std::vector<Expr> factors = sum_.values.front().args();
    factors[weight_side_] = scaled(weight_.args());
    computation_.stages[position_].values = {factors[0] * factors[1]};
  }

  Tensor add_before_sum(std::string_view suffix, const std::vector<Axis>& axes, const Expr& value) {
    Tensor tensor = computation_.add_map(sum_.name().dot(suffix), axes, value);
    std::vector<Stage>& stages = computation_.stages;
    std::rotate(stages.begin() + static_cast<std::ptrdiff_t>(position_++), stages.end() - 1, stages.end());
    return tensor;
  }

  const Graph& graph_;
  Computation& computation_;
  /// The graph's value for each tensor that the computation is given.
  std::unordered_map<Symbol, ValueId> sources_;
  size_t position_;
  size_t weight_side_;
  Stage sum_;
  Expr weight_;
  /// The axes of the sum that index the weights, and the rest.
  std::vector<Axis> channels_;
  std::vector<Axis> others_;
};

}  // namespace

void fold_scale_into_weights(const Graph& graph, Node& node) {
  if (node.computation() == nullptr) return;
  const Computation& computation = *node.computation();
  const auto sum = std::ranges::find_if(computation.stages, is_bilinear);
  if (sum == computation.stages.end() || !is_float(sum->values.front().type()) ||
      is_half(sum->values.front().type()))
    return;
  for (const size_t side : {1, 0}) {
    if (computation.tensor(sum->values.front().arg(side).name()).role != Role::Constant) continue;
    ScaleFolding(graph, node, static_cast<size_t>(sum - computation.stages.begin()), side).run();
    return;
  }
}

}  // namespace lw::graph
