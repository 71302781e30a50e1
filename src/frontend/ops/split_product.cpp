// Does a product of f32 as three of bf16. Each operand is a high half plus a low one, and the product of the
// two low halves is too small to matter.
//
//   C[i, j] = sum(k) A[i, k] * B[k, j]  =>  A2[0] = bf16(A), A2[1] = bf16(A - A2[0]), and B2 likewise
//                                           C[i, j] = sum(p < 3, k) A2[p / 2, i, k] * B2[p % 2, k, j]

#include "frontend/ops/split_product.h"

#include <algorithm>

#include "compiler/ir/contraction.h"
#include "compiler/ir/simplify.h"
#include "compiler/ir/traverse.h"
#include "frontend/ops/correlation.h"
#include "frontend/ops/elementwise.h"
#include "frontend/ops/stage_builder.h"

namespace lw::ops {
namespace {

// Between these, the low half of a tensor's largest value is no subnormal number, and no half overflows.
constexpr double kLeastPeak = 0x1p-40;
constexpr double kGreatestPeak = 0x1p50;
/// With fewer, splitting the activations takes longer than the instructions save.
constexpr double kLeastColumns = 32;
/// That of one instruction.
constexpr int64_t kLeastDepth = 32;

/// The elements of an operand that the sum reads, as a tensor of their own.
struct Operand {
  std::vector<Axis> axes;
  /// Over `axes`.
  Expr element;
  /// Over the sum's axes.
  std::vector<Expr> indices;
};

/// The innermost axis of the depth comes last, where an instruction wants it.
Operand operand_of(const Computation& computation, const Stage& sum, const Expr& load) {
  const std::vector<Axis> of_sum = sum.all_axes();
  std::vector<Axis> axes = axes_over(computation.tensor(load.name()).shape, "half%");
  const std::vector<Expr> indices = simplify(load, ranges_over(of_sum)).args();
  for (size_t d = 0; d < axes.size(); ++d) {
    const auto same = std::ranges::find(of_sum, indices[d], &Axis::var);
    if (same != of_sum.end()) axes[d].extent = same->extent;
    axes[d].bound = open_reach(indices[d], of_sum);
  }
  Operand operand{.element = load.with(vars_of(axes))};
  for (const bool is_depth : {false, true}) {
    for (size_t d = 0; d < axes.size(); ++d) {
      if (mentions(indices[d], of_sum.back().name) != is_depth) continue;
      operand.axes.push_back(axes[d]);
      operand.indices.push_back(indices[d]);
    }
  }
  return operand;
}

/// Joins all axes but the last, if the sum just runs along them. Any run of rows is then evenly spaced.
Operand as_matrix(Operand operand) {
  if (operand.axes.size() < 3) return operand;
  const std::vector<Axis> rows = part(operand.axes, 0, operand.axes.size() - 1);
  const Axis row{"row%", element_count(extents_of(rows))};
  Substitution from_row;
  Expr position = 0;
  int64_t step = row.extent;
  for (size_t d = 0; d < rows.size(); ++d) {
    if (rows[d].bound || (rows[d].extent > 1 && operand.indices[d].op() != Op::Var)) return operand;
    step /= rows[d].extent;
    from_row.emplace_back(rows[d].name, row.var() / step % rows[d].extent);
    position = position + operand.indices[d] * step;
  }
  return {{row, operand.axes.back()},
          simplify(substitute(operand.element, from_row), ranges_over({row})),
          {simplify(position), operand.indices.back()}};
}

/// Adds the stage that holds both halves, and returns one of them as f32.
Expr add_halves(Computation& result, Symbol name, const Operand& operand, const Expr& which) {
  const Axis half{"which%", 2};
  const Expr high = Expr::cast(DType::BF16, operand.element);
  const Expr low = Expr::cast(DType::BF16, operand.element - Expr::cast(DType::F32, high));
  const Tensor halves =
      result.add_map(name, joined({half}, operand.axes), select(equal(half.var(), 0), high, low));
  return Expr::cast(DType::F32, halves(joined({which}, operand.indices)));
}

Computation guard_for(const Computation& computation, const Operand& activations, const Operand& weights) {
  Computation guard = stages_behind(computation, {activations.element.name(), weights.element.name()});
  const auto largest = [&](Symbol name, const Operand& operand, const Expr& value) {
    return add_fold(guard, name, {}, Op::Max, operand.axes, value)({});
  };
  // A comparison with NaN is false.
  const auto is_moderate = [](const Expr& peak) {
    return peak <= like(peak, kGreatestPeak) &&
           (peak >= like(peak, kLeastPeak) || equal(peak, like(peak, 0)));
  };
  const Expr weights_hold = !StageBuilder(guard).are_hand_made(weights.axes, weights.element) &&
                            is_moderate(largest("heaviest%", weights, magnitude(weights.element)));
  guard.add_map("holds%", {},
                weights_hold && is_moderate(largest("peak%", activations, magnitude(activations.element))),
                Role::Output);
  return with_canonical_names(guard);
}

}  // namespace

std::optional<Variant> split_product(const Computation& computation) {
  const Stage* largest = stage_to_replace(computation);
  if (largest == nullptr) return std::nullopt;
  const Stage& sum = *largest;
  const Expr& term = sum.values.front();
  if (!is_bilinear(sum) || !has_reuse(sum) || sum.loads().size() != 2 || points_of(sum.all_axes()) == 0 ||
      contains(term, Op::CheckIndex))
    return std::nullopt;
  const std::set<Symbol> known = known_at_load(computation);
  const size_t side = known.contains(term.arg(0).name()) ? 0 : 1;
  if (!known.contains(term.arg(side).name()) || known.contains(term.arg(1 - side).name()) ||
      points_of(those_in(term.arg(side), sum.axes)) < kLeastColumns ||
      sum.all_axes().back().extent < kLeastDepth)
    return std::nullopt;
  const Operand weights = operand_of(computation, sum, term.arg(side));
  const Operand activations = operand_of(computation, sum, term.arg(1 - side));

  Computation result{.tensors = computation.tensors, .hints = computation.hints};
  for (const Stage& stage : computation.stages) {
    Stage own = stage;
    if (&stage == &sum && own.reduction) {
      const Axis product{"product%", 3};
      const Expr rows = add_halves(result, "rows%", as_matrix(activations), product.var() / 2);
      own.values = {rows * add_halves(result, "weights%", weights, product.var() % 2)};
      own.reduction->axes.insert(own.reduction->axes.begin(), product);
    }
    result.stages.push_back(std::move(own));
  }
  return Variant{"bf16x3", with_canonical_names(result), guard_for(computation, activations, weights),
                 sum.name()};
}

}  // namespace lw::ops
