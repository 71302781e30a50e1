// Sums the products of two quantised tensors in integers. The scales move after the sum. So does the zero
// point of the activations, if the weights are constants, and padding then holds that zero point.
//
//   y = sum((x - zx) * sx * (w - zw) * sw)  =>  at load: total = sum(w - zw)
//                                               y = f32(sum(x * (w - zw)) - zx * total) * (sx * sw)

#include "frontend/graph/passes/multiply_in_integers.h"

#include <algorithm>

#include "compiler/ir/contraction.h"
#include "compiler/ir/simplify.h"
#include "compiler/ir/traverse.h"
#include "frontend/graph/edit.h"
#include "support/base/arithmetic.h"
#include "support/base/weight_store.h"

namespace lw::graph {
namespace {

/// A factor of the sum that is `(i32(integers) - zero) * scale`, or 0 where it is padding.
struct Quantised {
  /// The sum's load.
  Expr read;
  /// Of the stage that is read. The other expressions are over them.
  std::vector<Axis> axes;
  Expr integers;
  Expr zero;
  std::optional<Expr> scale;
  std::optional<Expr> is_inside;

  /// An expression over the sum's axes instead.
  [[nodiscard]] Expr in_sum(const Expr& expr) const { return at(expr, axes, read); }

  static Expr at(const Expr& expr, const std::vector<Axis>& axes, const Expr& load) {
    Substitution point;
    for (size_t d = 0; d < axes.size(); ++d) point.emplace_back(axes[d].name, load.arg(d));
    return substitute(expr, point);
  }
};

std::vector<Axis> depth_of(const Stage& sum) {
  return sum.reduction ? sum.reduction->axes : std::vector<Axis>();
}

bool mentions_any(const Expr& expr, const std::vector<Axis>& axes) {
  return std::ranges::any_of(axes, [&](const Axis& axis) { return mentions(expr, axis.name); });
}

/// Of the map that a load reads, over the reader's axes.
std::optional<Expr> value_behind(const Computation& computation, const Expr& load) {
  const Stage* stage = load.is_load() ? computation.producer(load.name()) : nullptr;
  if (stage == nullptr || stage->reduction || stage->is_recurrence()) return std::nullopt;
  return Quantised::at(stage->values.front(), stage->axes, load);
}

std::optional<Quantised> as_quantised(const Computation& computation, const Stage& sum, const Expr& read) {
  const Stage* stage = computation.producer(read.name());
  if (stage == nullptr || stage->reduction) return std::nullopt;
  Expr value = stage->values.front();
  std::optional<Expr> is_inside;
  if (value.op() == Op::Select && value.arg(2) == constant(value.type(), 0) &&
      loads_in(value.arg(0)).empty()) {
    is_inside = value.arg(0);
    value = value_behind(computation, value.arg(1)).value_or(value);
  }
  std::optional<Expr> scale;
  if (value.type() == DType::F32 && value.op() == Op::Mul && value.arg(0).op() == Op::Cast) {
    scale = value.arg(1);
    value = Expr(value.arg(0).arg(0));
  }
  if (value.type() != DType::I32 || value.op() != Op::Sub || value.arg(0).op() != Op::Cast)
    return std::nullopt;
  const Expr& integers = value.arg(0).arg(0);
  if (!integers.is_load() || !is_integer(integers.type()) || size_of(integers.type()) > 2)
    return std::nullopt;
  const Expr zero = simplify(value.arg(1));
  Quantised found{read, stage->axes, integers, zero, scale, is_inside};

  // The parameters will be read outside the sum, and where there is only padding.
  for (const Expr& parameter : {zero, scale.value_or(zero)}) {
    const auto is_padded = [&](const Axis& axis) {
      return mentions(*is_inside, axis.name) && mentions(parameter, axis.name);
    };
    if (mentions_any(found.in_sum(parameter), depth_of(sum)) ||
        (is_inside && std::ranges::any_of(stage->axes, is_padded)))
      return std::nullopt;
  }
  return found;
}

Interval values_in(const Array& array) {
  const auto extremes = [](const auto& numbers) {
    const auto [least, most] = std::ranges::minmax(numbers);
    return Interval{least, most};
  };
  // A network's weights are too many to read through Scalar.
  if (array.type() == DType::I8) return extremes(std::span(array.data<std::int8_t>(), array.size()));
  if (array.type() == DType::U8) return extremes(std::span(array.data<std::uint8_t>(), array.size()));
  return {Scalar::lowest(array.type()).integer(), Scalar::highest(array.type()).integer()};
}

/// Instructions take up to four bytes of the depth at a time, so an image's three channels are padded to
/// four.
void fill_up_channels(Quantised& image, Quantised& weights, Axis& channels) {
  constexpr int64_t kGroup = 4;
  constexpr int64_t kFewChannels = 16;
  const auto axis_in = [&](Quantised& factor) -> Axis* {
    const std::vector<Expr> indices = simplify(factor.read).args();
    const auto index = std::ranges::find(indices, channels.var());
    Axis* axis = index == indices.end() ? nullptr : &factor.axes[index - indices.begin()];
    return axis != nullptr && axis->extent == channels.extent ? axis : nullptr;
  };
  if (channels.extent % kGroup == 0 || channels.extent > kFewChannels || axis_in(image) == nullptr ||
      axis_in(weights) == nullptr)
    return;
  const int64_t filled = round_up(channels.extent, kGroup);
  for (Quantised* factor : {&image, &weights}) {
    Axis& axis = *axis_in(*factor);
    const Expr is_real = axis.var() < std::exchange(axis.extent, filled);
    factor->is_inside = factor->is_inside ? *factor->is_inside && is_real : is_real;
  }
  channels.extent = filled;
}

class IntegerProduct {
 public:
  IntegerProduct(const Graph& graph, Node& node, size_t position)
      : graph_(graph),
        node_(node),
        computation_(std::get<Computation>(node.definition)),
        position_(position),
        sum_(computation_.stages[position]) {}

  void rewrite(Quantised activations, Quantised weights) {
    const bool moves_zero = is_constant(weights.integers) && is_constant(weights.zero) && !weights.is_inside;
    std::vector<Axis> depth = depth_of(sum_);
    if (moves_zero) centre(weights);
    if (moves_zero && activations.is_inside) fill_up_channels(activations, weights, depth.back());
    const Expr left = add_factor("left", activations, !moves_zero);
    const Expr right = add_factor("right", weights, true);
    Expr result = before_sum(computation_.add_reduction(name("integers"), sum_.axes, Op::Add, depth,
                                                        left * right))(vars_of(sum_.axes));
    if (moves_zero && activations.zero != constant(DType::I32, 0)) {
      std::vector<Axis> columns = sum_.axes;
      std::erase_if(columns, [&](const Axis& axis) { return !mentions(right, axis.name); });
      const Tensor totals =
          before_sum(computation_.add_reduction(name("totals"), columns, Op::Add, depth, right));
      result = result - activations.in_sum(activations.zero) * totals(vars_of(columns));
    }
    if (activations.scale && weights.scale)
      result = Expr::cast(DType::F32, result) *
               (activations.in_sum(*activations.scale) * weights.in_sum(*weights.scale));
    computation_.stages[position_] = {.outputs = sum_.outputs, .axes = sum_.axes, .values = {result}};
    remove_unused(node_);
  }

  [[nodiscard]] bool is_constant(const Expr& expr) const {
    return std::ranges::all_of(loads_in(expr), [&](const Expr& load) {
      return computation_.tensor(load.name()).role == Role::Constant;
    });
  }

 private:
  [[nodiscard]] Symbol name(std::string_view suffix) const { return sum_.name().dot(suffix); }

  /// Moves the stage that has just been added.
  Tensor before_sum(Tensor added) {
    std::vector<Stage>& stages = computation_.stages;
    std::rotate(stages.begin() + static_cast<std::ptrdiff_t>(position_++), stages.end() - 1, stages.end());
    return added;
  }

  Expr add_stage(Symbol stage, const Quantised& factor, const Expr& value) {
    return before_sum(computation_.add_map(stage, factor.axes, value))(vars_of(factor.axes));
  }

  /// Returns the sum's load of it.
  Expr add_factor(std::string_view suffix, const Quantised& factor, bool subtracts_zero) {
    Expr integers = factor.integers;
    if (factor.is_inside)
      integers = add_stage(name(suffix).dot("padded"), factor,
                           select(*factor.is_inside, integers, Expr::cast(integers.type(), factor.zero)));
    Expr wide = Expr::cast(DType::I32, integers);
    if (subtracts_zero && factor.zero != constant(DType::I32, 0)) wide = wide - factor.zero;
    return factor.in_sum(add_stage(name(suffix), factor, wide));
  }

  /// Takes the weights' zero point off at load, if that leaves them in 8 bits.
  void centre(Quantised& weights) {
    // An instruction that adds pairs of products in 16 bits is exact for weights up to this size.
    constexpr int64_t kSmall = 64;
    const Interval stored = values_of(weights.integers);
    const Interval zeros = values_of(weights.zero);
    const Interval values{stored.lo - zeros.hi, stored.hi - zeros.lo};
    const bool is_small = values.lo >= -kSmall && values.hi <= kSmall;
    const bool is_ready = weights.integers.type() == DType::I8 && zeros == Interval{0, 0} && !is_small;
    if (!is_ready && values.lo >= INT8_MIN && values.hi <= INT8_MAX) {
      Expr centred = Expr::cast(DType::I8, Expr::cast(DType::I32, weights.integers) - weights.zero);
      // This changes no value, but shows their size to the rules.
      if (is_small)
        centred = minimum(maximum(centred, constant(DType::I8, -kSmall)), constant(DType::I8, kSmall));
      weights.integers = add_stage(name("centred"), weights, centred);
      weights.zero = constant(DType::I32, 0);
    }
  }

  /// Of a literal, or of all the constants in the buffer that a load, or a cast of one, reads.
  [[nodiscard]] Interval values_of(const Expr& expr) const {
    if (const std::optional<int64_t> literal = expr.as_integer()) return {*literal, *literal};
    const std::vector<Tensor> arguments = computation_.arguments();
    const auto argument = std::ranges::find(arguments, loads_in(expr).front().name(), &Tensor::name);
    const std::optional<Constant>& constant =
        graph_.value(node_.inputs[argument - arguments.begin()]).constant;
    if (!constant) return {INT32_MIN, INT32_MAX};
    const PageOutAfter scan(constant->buffer);
    return values_in(constant->buffer);
  }

  const Graph& graph_;
  Node& node_;
  Computation& computation_;
  size_t position_;
  Stage sum_;
};

}  // namespace

void multiply_in_integers(const Graph& graph, Node& node) {
  // A byte lies within 255 of its zero point.
  constexpr double kMostTerms = INT32_MAX / (255.0 * 255.0);
  if (node.computation() == nullptr) return;
  const Computation& computation = *node.computation();
  const auto sum = std::ranges::find_if(computation.stages, is_bilinear);
  if (sum == computation.stages.end()) return;
  std::optional<Quantised> left = as_quantised(computation, *sum, sum->values.front().arg(0));
  std::optional<Quantised> right = as_quantised(computation, *sum, sum->values.front().arg(1));
  if (!left || !right) return;
  const bool are_bytes = size_of(left->integers.type()) == 1 && size_of(right->integers.type()) == 1;
  if (!node.has_bounded_sums && (!are_bytes || (left->scale && points_of(depth_of(*sum)) > kMostTerms)))
    return;
  IntegerProduct product(graph, node, sum - computation.stages.begin());
  if (product.is_constant(left->integers)) std::swap(left, right);
  product.rewrite(std::move(*left), std::move(*right));
}

}  // namespace lw::graph
