// Cuts both operands of a product into quarters, and multiplies seven sums of those in place of eight pairs.
//
//   C[i, j] = sum(k) A[i, k] * B[k, j]  =>  A7[p < 7, i, k] = sum(q < 4) U[p, q] * (quarter q of A)[i, k]
//                                           at load: B7 likewise
//                                           P[p < 7, i, j] = sum(k) A7[p, i, k] * B7[p, k, j]
//                                           (quarter q of C)[i, j] = sum(p < 7) W[q, p] * P[p, i, j]
//
// The sums mix rows, columns and channels, so a large one would drown its partner. All three are therefore
// scaled to the same size first, and the results are scaled back.

#include "frontend/ops/strassen.h"

#include <algorithm>
#include <cmath>

#include "compiler/ir/contraction.h"
#include "compiler/ir/simplify.h"
#include "compiler/ir/traverse.h"
#include "frontend/ops/build.h"
#include "frontend/ops/correlation.h"
#include "frontend/ops/elementwise.h"
#include "frontend/ops/stage_builder.h"

namespace lw::ops {
namespace {

// With fewer rows, reading the larger weights costs more than is saved. With less depth or fewer columns, so
// do the sums of quarters.
constexpr int64_t kLeastRows = 64;
constexpr int64_t kLeastSide = 256;

/// A channel with no larger share of the weights counts as unread.
constexpr double kLeastShare = 0x1p-60;
// Within these, no scale and no result overflows.
constexpr double kLeastRowSize = 0x1p-80;
constexpr double kGreatestRowSize = 0x1p90;
constexpr double kGreatestColumnSize = 0x1p30;
/// A scaled weight is slight if it is this much below the mean magnitude.
constexpr double kSlightWeight = 256;
/// The error is up to 3e-8 of the most that the mixed terms can add up to, times the root of the depth. A
/// result's own terms must reach this share of that product, so that the error stays within 1e-4 of them.
constexpr double kLeastOwnTerms = 1.0 / 2400;

Expr f32(double value) { return constant(DType::F32, value); }

Expr unless_zero(const Expr& divisor, const Expr& dividend) {
  return select(equal(divisor, f32(0)), f32(0), dividend / divisor);
}

/// A sum with all its rows along one axis, and likewise its depth and its columns.
struct MatrixProduct {
  Axis row{"row%", 1};
  Axis channel{"channel%", 1};
  Axis column{"column%", 1};
  Expr activation = 0;
  Expr weight = 0;
  /// The row and the column of a result, over the sum's own axes.
  Substitution result;
};

/// Sums of narrow weights would have to be stored wide.
bool is_widened(const Computation& computation, const Expr& weight) {
  return std::ranges::any_of(stages_behind(computation, {weight.name()}).stages, [](const Stage& stage) {
    return std::ranges::any_of(stage.loads(), [](const Expr& load) { return load.type() != DType::F32; });
  });
}

std::optional<MatrixProduct> as_matrix_product(const Computation& computation, const Stage& sum) {
  const std::vector<Axis> axes = sum.all_axes();
  const Expr& term = sum.values.front();
  if (!is_bilinear(sum) || sum.loads().size() != 2 || contains(term, Op::CheckIndex) ||
      std::ranges::any_of(axes, [](const Axis& axis) { return axis.bound || axis.extent == 0; }))
    return std::nullopt;
  const std::set<Symbol> known = known_at_load(computation);
  const size_t side = known.contains(term.arg(0).name()) ? 0 : 1;
  const Expr& weight = term.arg(side);
  const Expr& activation = term.arg(1 - side);
  if (!known.contains(weight.name()) || known.contains(activation.name()) || is_widened(computation, weight))
    return std::nullopt;

  MatrixProduct product;
  Substitution from_joined;
  Expr row = 0;
  Expr column = 0;
  for (size_t d = axes.size(); d-- > 0;) {
    const Axis& axis = axes[d];
    const bool is_depth = d >= sum.axes.size();
    const bool moves_weight = mentions(weight, axis.name);
    if (axis.extent > 1 && !is_depth && moves_weight == mentions(activation, axis.name)) return std::nullopt;
    Axis& into = is_depth ? product.channel : moves_weight ? product.column : product.row;
    from_joined.emplace_back(axis.name, into.var() / into.extent % axis.extent);
    Expr& position = moves_weight ? column : row;
    if (!is_depth) position = position + axis.var() * into.extent;
    into.extent *= axis.extent;
  }
  const Ranges ranges = ranges_over({product.row, product.channel, product.column});
  product.activation = simplify(substitute(activation, from_joined), ranges);
  product.weight = simplify(substitute(weight, from_joined), ranges);
  product.result = {{product.row.name, row}, {product.column.name, column}};
  return product;
}

/// The scaled weights are `weight / share / column_size`. Their magnitudes add up to 1 in each channel.
struct Scales {
  Scales(StageBuilder& stages, const MatrixProduct& of)
      : column_size(stages.fold("column_size", {of.column}, Op::Add, {of.channel}, magnitude(of.weight))),
        share(stages.map("share", {of.channel},
                         maximum(stages.fold("shares", {of.channel}, Op::Add, {of.column},
                                             unless_zero(column_size, magnitude(of.weight))),
                                 f32(kLeastShare)))),
        scaled_weight(unless_zero(column_size, of.weight / share)) {}

  Expr column_size;
  Expr share;
  Expr scaled_weight;
};

/// Returns the product's value, over the sum's own spatial axes.
Expr add_seven_products(Computation& result, const MatrixProduct& product) {
  // The quarters are counted row by row.
  const StageBuilder::Matrix of_activations{{1, 0, 0, 1}, {0, 0, 1, 1},  {1, 0, 0, 0}, {0, 0, 0, 1},
                                            {1, 1, 0, 0}, {-1, 0, 1, 0}, {0, 1, 0, -1}};
  const StageBuilder::Matrix of_weights{{1, 0, 0, 1}, {1, 0, 0, 0}, {0, 1, 0, -1}, {-1, 0, 1, 0},
                                        {0, 0, 0, 1}, {1, 1, 0, 0}, {0, 0, 1, 1}};
  const StageBuilder::Matrix of_products{
      {1, 0, 0, 1, -1, 0, 1}, {0, 0, 1, 0, 1, 0, 0}, {0, 1, 0, 1, 0, 0, 0}, {1, -1, 1, 0, 0, 1, 0}};

  StageBuilder stages(result);
  const Scales scales(stages, product);
  const Axis seven{"product%", 7};
  const Axis quarter{"quarter%", 4};
  const Axis i{"i%", (product.row.extent + 1) / 2};
  const Axis k{"k%", product.channel.extent / 2};
  const Axis j{"j%", product.column.extent / 2};
  const auto sums_of = [&](const Expr& element, const std::vector<Axis>& axes, const Substitution& place,
                           const StageBuilder::Matrix& matrix) {
    const std::vector<Axis> all = joined({quarter}, axes);
    const Tensor quarters =
        result.add_map(stages.fresh("quarters"), all, simplify(substitute(element, place), ranges_over(all)));
    return stages.transformed(quarters, 0, matrix)(vars_of(joined({seven}, axes)));
  };
  const Expr lower = quarter.var() / 2;
  const Expr right = quarter.var() % 2;

  const Expr row_size = stages.fold("row_size", {product.row}, Op::Add, {product.channel},
                                    magnitude(product.activation) * scales.share);
  const Expr inverse = stages.map("inverse", {product.row}, unless_zero(row_size, f32(1)));
  // Neighbouring rows are partners, so that a thread keeps to its own. An odd one out is its own partner.
  const Expr activations = sums_of(product.activation * scales.share * inverse, {i, k},
                                   {{product.row.name, minimum(i.var() * 2 + lower, product.row.extent - 1)},
                                    {product.channel.name, right * k.extent + k.var()}},
                                   of_activations);
  const Expr weights = sums_of(
      scales.scaled_weight, {k, j},
      {{product.channel.name, lower * k.extent + k.var()}, {product.column.name, right * j.extent + j.var()}},
      of_weights);
  const Tensor products =
      result.add_reduction(stages.fresh("products"), {seven, i, j}, Op::Add, {k}, activations * weights);
  const Expr row = product.row.var();
  const Expr column = product.column.var();
  const Expr scaled = stages.transformed(
      products, 0, of_products)({row % 2 * 2 + column / j.extent, row / 2, column % j.extent});
  // Adding 0 turns the -0 that a row of zeros may give into 0.
  return substitute(scaled * row_size * scales.column_size + f32(0), product.result);
}

/// A result's error grows with the most that the mixed terms of its row can add up to. The row's activations
/// must weigh enough beside that, even without those that meet the slight weights of some column.
Computation strassen_guard(const Computation& computation, const MatrixProduct& product) {
  Computation guard = stages_behind(computation, {product.activation.name(), product.weight.name()});
  StageBuilder stages(guard);
  const Scales scales(stages, product);
  const auto& [row, channel, column, activation, weight, result] = product;
  const Expr is_read = scales.share > f32(kLeastShare);

  const Expr slight_weight = f32(1 / (kSlightWeight * static_cast<double>(column.extent)));
  const Expr is_slight =
      is_read && scales.column_size > f32(0) && magnitude(scales.scaled_weight) < slight_weight;
  const Expr slight = stages.fold("slight", {column}, Op::Add, {channel}, select(is_slight, f32(1), f32(0)));
  const Expr most_slight = stages.fold("most_slight", {}, Op::Max, {column}, maximum(slight, f32(1)));
  // A comparison with NaN is false.
  const Expr weights_fail = stages.are_hand_made({channel, column}, weight) ||
                            stages.any({column}, !(scales.column_size <= f32(kGreatestColumnSize)));

  // An activation meets the weights of its own channel and of its partner.
  const Expr peak = stages.fold("peak", {channel}, Op::Max, {column}, magnitude(scales.scaled_weight));
  const Expr partner = (channel.var() + channel.extent / 2) % channel.extent;
  const Expr over_mean =
      maximum(peak, substitute(peak, {{channel.name, partner}})) * f32(static_cast<double>(column.extent));
  const Expr reach = stages.map("reach", {channel}, scales.share * maximum(over_mean, f32(1)));
  const Expr most = stages.fold("most", {row}, Op::Add, {channel}, magnitude(activation) * reach);

  // With each activation capped so, slight weights can take at most `least` from the sum.
  const Expr least = most * f32(kLeastOwnTerms * std::sqrt(static_cast<double>(channel.extent)));
  const Expr cap = stages.map("cap", {row}, least / most_slight);
  const Expr counts = stages.map("counts", {channel}, select(is_read, f32(1), f32(0)));
  const Expr capped = stages.fold("capped", {row}, Op::Add, {channel},
                                  minimum(magnitude(activation) * scales.share, cap) * counts);
  const Expr is_moderate = f32(kLeastRowSize) <= most && most <= f32(kGreatestRowSize);
  const Expr rows_fail = stages.any({row}, !(equal(most, f32(0)) || (is_moderate && capped > least + least)));
  guard.add_map(stages.fresh("holds"), {}, !(weights_fail || rows_fail), Role::Output);
  return with_canonical_names(guard);
}

}  // namespace

std::optional<Variant> strassen(const Computation& computation) {
  const Stage* sum = stage_to_replace(computation);
  const std::optional<MatrixProduct> product =
      sum != nullptr ? as_matrix_product(computation, *sum) : std::nullopt;
  const auto can_halve = [](const Axis& axis) { return axis.extent >= kLeastSide && axis.extent % 2 == 0; };
  if (!product || product->row.extent < kLeastRows || !can_halve(product->channel) ||
      !can_halve(product->column))
    return std::nullopt;
  const auto add_stages = [&](Computation& result) {
    return simplify(add_seven_products(result, *product), ranges_over(sum->axes));
  };
  return Variant{.name = "strassen",
                 .computation = with_stage_replaced(computation, *sum, add_stages),
                 .guard = strassen_guard(computation, *product),
                 .replaces = sum->name()};
}

}  // namespace lw::ops
