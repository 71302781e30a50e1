#include "frontend/ops/grid_sample.h"

#include "compiler/ir/simplify.h"
#include "frontend/ops/elementwise.h"
#include "frontend/ops/resize.h"
#include "support/base/error.h"

namespace lw::ops {
namespace {

using Mode = Sampling::Mode;
using Outside = Sampling::Outside;

/// Far outside any image, but a whole number that i64 holds with room to spare.
constexpr double kFarthest = 1e15;

Expr in_cells(const Expr& coordinate, const Expr& extent, bool aligns_corners) {
  const auto number = [&](const Expr& size) { return Expr::cast(coordinate.type(), simplify(size)); };
  const Expr shifted = coordinate + like(coordinate, 1);
  const Expr position = aligns_corners ? shifted / like(shifted, 2) * number(extent - 1)
                                       : (shifted * number(extent) - like(shifted, 1)) / like(shifted, 2);
  return minimum(maximum(position, like(position, -kFarthest)), like(position, kFarthest));
}

/// Folds a position into the image. With more taps than one, it comes to the same to fold each tap's cell.
Expr reflected(const Expr& position, const Expr& extent, bool aligns_corners) {
  Expr low = like(position, aligns_corners ? 0 : -0.5);
  const Expr span = simplify(aligns_corners ? extent - 1 : extent);
  if (span == 0) return low;
  const Expr period = Expr::cast(position.type(), simplify(span * 2));
  const Expr phase = Expr::make(Op::Fmod, {Expr::make(Op::Abs, {position - low}), period});
  return low + minimum(phase, period - phase);
}

/// The cell that stands for a tap's; -1 for one that gives zero.
Expr cell_within(const Expr& cell, const Expr& extent, const Sampling& how) {
  if (how.outside == Outside::Zeros) return select(cell >= 0 && cell < extent, cell, -1);
  if (how.outside == Outside::Border || extent == 1) return clamped(cell, extent);
  const Expr period = simplify((how.aligns_corners ? extent - 1 : extent) * 2);
  const Expr phase = cell % period;
  return minimum(phase, simplify(how.aligns_corners ? period : period - 1) - phase);
}

int64_t taps_of(Mode mode) {
  if (mode == Mode::Nearest) return 1;
  return mode == Mode::Linear ? 2 : 4;
}

}  // namespace

Computation grid_sample(const TensorType& image, const TensorType& grid, const Sampling& how) {
  check_float(grid);
  const size_t rank = image.shape.size();
  if (rank < 3 || grid.shape.size() != rank || grid.shape.front() != image.shape.front() ||
      grid.shape.back() != static_cast<int64_t>(rank) - 2 || element_count(part(image.shape, 2, rank)) == 0) {
    fail("a grid of shape {} does not fit an image of shape {}", shape_text(grid.shape),
         shape_text(image.shape));
  }
  Computation computation;
  const Tensor x = add_operand(computation, image);
  const Tensor coordinates = add_operand(computation, grid);
  const std::vector<Axis> places = axes_over_sizes(part(grid.sizes(), 0, rank - 1));
  const std::vector<Axis> axes =
      joined({places.front(), {"c", image.shape[1]}}, part(places, 1, places.size()));
  const DType real = is_float(image.type) ? image.type : DType::F64;

  std::vector<Expr> point = vars_of(part(axes, 0, 2));
  std::vector<Axis> taps;
  Expr weight = constant(real, 1);
  Expr inside = boolean(true);
  for (size_t d = 2; d < rank; ++d) {
    const Expr extent = image.size(d);
    const Axis tap = taps.emplace_back(Axis{fmt::format("tap{}", d), taps_of(how.mode)});
    Expr position =
        in_cells(coordinates(joined(vars_of(places), {rank - 1 - d})), extent, how.aligns_corners);
    if (how.mode == Mode::Nearest && how.outside == Outside::Reflection)
      position = reflected(position, extent, how.aligns_corners);
    const Expr whole = Expr::make(how.mode == Mode::Nearest ? Op::Round : Op::Floor, {position});
    const Expr step = tap.var() - (how.mode == Mode::Cubic ? 1 : 0);
    const std::vector<Axis> table = joined(places, {tap});
    const Expr cell =
        computation.add_map(fmt::format("cells{}", d), table,
                            cell_within(Expr::cast(DType::I64, whole) + step, extent, how))(vars_of(table));
    point.push_back(clamped(cell, extent));
    if (how.outside == Outside::Zeros) inside = inside && cell >= 0;
    if (how.mode == Mode::Nearest) continue;
    const Expr distance =
        Expr::cast(real, Expr::make(Op::Abs, {position - whole - Expr::cast(grid.type, step)}));
    const Expr share =
        how.mode == Mode::Linear ? like(distance, 1) - distance : cubic_weight(distance, -0.75);
    weight = weight * computation.add_map(fmt::format("weights{}", d), table, share)(vars_of(table));
  }
  const Expr value = select(inside, x(std::move(point)), constant(image.type, 0));
  if (how.mode == Mode::Nearest) {
    add_fold(computation, "y", axes, Op::Max, taps, value);
    return computation;
  }
  const Tensor sums = add_fold(computation, "sums", axes, Op::Add, taps, Expr::cast(real, value) * weight);
  computation.add_map("y", axes, Expr::cast(image.type, sums(vars_of(axes))));
  return computation;
}

Computation affine_grid(const TensorType& matrices, const Sizes& spatial, bool aligns_corners) {
  check_float(matrices);
  const int64_t rank = std::ssize(spatial);
  if (matrices.shape.size() != 3 || matrices.shape[1] != rank || matrices.shape[2] != rank + 1)
    fail("matrices of shape {} do not fit {} spatial dimensions", shape_text(matrices.shape), rank);
  Computation computation;
  const Tensor theta = add_operand(computation, matrices);
  const std::vector<Axis> axes = axes_over_sizes(joined(joined({matrices.size(0)}, spatial), {rank}));
  const auto entry = [&](int64_t column) { return theta({axes.front().var(), axes.back().var(), column}); };
  Expr sum = entry(rank);
  for (int64_t d = 0; d < rank; ++d) {
    const Expr divisor = simplify(aligns_corners ? spatial[d] - 1 : spatial[d]);
    // The one cell of a dimension has no corners to align, and lies at the start.
    const Expr twice_from_centre = Expr::cast(theta.type, axes[d + 1].var() * 2 - simplify(spatial[d] - 1));
    const Expr coordinate =
        divisor == 0 ? like(sum, -1) : twice_from_centre / Expr::cast(theta.type, divisor);
    sum = sum + entry(rank - 1 - d) * coordinate;
  }
  computation.add_map("y", axes, sum);
  return computation;
}

}  // namespace lw::ops
