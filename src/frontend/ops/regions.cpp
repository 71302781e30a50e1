#include "frontend/ops/regions.h"
#include "compiler/ir/simplify.h"
#include "frontend/ops/elementwise.h"
#include "support/base/error.h"

namespace lw::ops {
namespace {

/// A region that needs more samples along the side of a bin lies almost all outside any image.
constexpr int64_t kMostRoiSamples = 1 << 12;

/// One side of a region: its rows or its columns.
struct RoiSide {
  RoiSide(const Tensor& regions, const Expr& region, size_t side, const RoiPooling& how) {
    const auto number = [&](double value) { return constant(regions.type, value); };
    const auto corner = [&](size_t first) {
      return regions({region, first + 1 - side}) * number(how.scale) - number(how.is_half_pixel ? 0.5 : 0);
    };
    start = corner(0);
    const Expr length = corner(2) - start;
    bin = (how.is_half_pixel ? length : maximum(length, number(1))) /
          number(static_cast<double>(how.bins.at(side)));
    samples = how.samples > 0
                  ? Expr(how.samples)
                  : minimum(maximum(Expr::cast(DType::I64, Expr::make(Op::Ceil, {bin})), 0), kMostRoiSamples);
  }

  Expr start = 0;
  Expr bin = 0;
  Expr samples = 0;
};

/// For each of a window's taps, counted in row-major order: its index along one dimension.
Expr tap_along(const Expr& tap, const Window& window, size_t dimension) {
  int64_t inner = 1;
  for (size_t d = dimension + 1; d < window.size(); ++d) inner *= window[d].size;
  return tap / inner % window[dimension].size;
}

int64_t taps_in(const Window& window) {
  Shape sizes;
  for (const Slide& slide : window) sizes.push_back(slide.size);
  return element_count(sizes);
}

}  // namespace

Computation most_roi_samples(const TensorType& regions, const RoiPooling& how) {
  Computation computation;
  const Tensor corners = add_operand(computation, regions);
  const Axis region = axis_over("r", regions.size(0));
  const Axis side{"side", 2};
  const auto samples = [&](size_t which) { return RoiSide(corners, region.var(), which, how).samples; };
  const Tensor most = add_fold(computation, "most", {side}, Op::Max, {region},
                               select(equal(side.var(), 0), samples(0), samples(1)));
  computation.add_map("y", {side}, maximum(most({side.var()}), 1));
  return computation;
}

Computation roi_align(const TensorType& image, const TensorType& regions, const TensorType& images,
                      const Sizes& most_samples, const RoiPooling& how) {
  check_float(image);
  check_same_type(image, regions);
  Computation computation;
  const Tensor x = add_operand(computation, image);
  const Tensor corners = add_operand(computation, regions);
  const std::vector<Axis> axes = axes_over_sizes({regions.size(0), image.size(1), how.bins[0], how.bins[1]});
  const Expr region = axes[0].var();
  const Expr zero = constant(x.type, 0);

  std::vector<Expr> point{
      check_index(Expr::cast(DType::I64, add_operand(computation, images)({region})), image.size(0)),
      axes[1].var()};
  std::vector<Axis> over;
  Expr weight = like(zero, 1);
  Expr is_sample = boolean(true);
  Expr is_inside = boolean(true);
  Expr count = 1;
  for (const size_t d : {0, 1}) {
    // A table has the two cells on either side of each sample, and their weights.
    const RoiSide side(corners, region, d, how);
    const Axis sample = axis_over(fmt::format("sample{}", d), most_samples[d]);
    const Axis neighbour{fmt::format("neighbour{}", d), 2};
    const std::vector<Axis> table{axes[0], axes[kFirstSpatial + d], sample, neighbour};
    const auto real = [&](const Expr& index) { return Expr::cast(x.type, index); };
    const Expr extent = image.size(kFirstSpatial + d);
    const Expr position = side.start + real(table[1].var()) * side.bin +
                          (real(sample.var()) + like(zero, 0.5)) * side.bin / real(side.samples);
    const Expr within = minimum(maximum(position, zero), real(simplify(extent - 1)));
    const Expr below = Expr::make(Op::Floor, {within});
    const Expr lies_inside = position >= like(zero, -1) && position <= real(extent);
    const Expr cell = computation.add_map(
        fmt::format("cells{}", d), table,
        select(lies_inside, Expr::cast(DType::I64, below) + neighbour.var(), -1))(vars_of(table));
    const Expr share = select(equal(neighbour.var(), 0), like(zero, 1) - (within - below), within - below);
    weight = weight * computation.add_map(fmt::format("weights{}", d), table, share)(vars_of(table));
    const Expr samples = computation.add_map(fmt::format("samples{}", d), {axes[0]}, side.samples)({region});
    point.push_back(clamped(cell, extent));
    is_sample = is_sample && sample.var() < samples;
    is_inside = is_inside && cell >= 0;
    count = count * samples;
    over.insert(over.end(), {sample, neighbour});
  }

  const Op combine = how.takes_largest ? Op::Max : Op::Add;
  const Expr term = select(is_sample, select(is_inside, x(std::move(point)) * weight, zero),
                           Combiner::of(combine, x.type).initial.front());
  const Expr pooled = add_fold(computation, "pooled", axes, combine, over, term)(vars_of(axes));
  computation.add_map(
      "y", axes, select(count > 0, how.takes_largest ? pooled : pooled / Expr::cast(x.type, count), zero));
  return computation;
}

Computation deformed_cells(const TensorType& image, const TensorType& offsets,
                           const std::optional<TensorType>& mask, const Window& window, int64_t groups) {
  check_float(image);
  check_same_type(image, offsets);
  const size_t rank = window.size();
  Computation computation;
  const Tensor x = add_operand(computation, image);
  const Tensor shifts = add_operand(computation, offsets);
  const std::vector<Axis> positions = part(axes_over(offsets), kFirstSpatial, offsets.shape.size());
  const Axis member = axis_over("n", image.size(0));
  const Axis channel{"c", image.shape[1]};
  const Axis tap{"tap", taps_in(window)};
  const std::vector<Axis> axes = joined(joined({member}, positions), {channel, tap});
  const Expr entry = channel.var() / (channel.extent / groups) * tap.extent + tap.var();
  const auto at = [&](const Tensor& tensor, const Expr& index) {
    return tensor(joined({member.var(), simplify(index)}, vars_of(positions)));
  };

  // The corners of the cell in which a tap lies, as the bits of one index.
  const Axis corner{"corner", int64_t{1} << rank};
  std::vector<Expr> point{member.var(), channel.var()};
  Expr weight = constant(x.type, 1);
  Expr is_inside = boolean(true);
  for (size_t d = 0; d < rank; ++d) {
    const Slide& slide = window[d];
    const Expr usual = positions[d].var() * slide.stride + tap_along(tap.var(), window, d) * slide.dilation -
                       slide.pad_before;
    const Expr position = Expr::cast(x.type, usual) + at(shifts, entry * rank + d);
    const Expr below = Expr::make(Op::Floor, {position});
    const Expr is_above = corner.var() / (int64_t{1} << d) % 2;
    const Expr cell = Expr::cast(DType::I64, Expr::cast(DType::I32, below)) + is_above;
    weight = weight * select(equal(is_above, 1), position - below, like(below, 1) - (position - below));
    is_inside = is_inside && cell >= 0 && cell < image.size(kFirstSpatial + d);
    point.push_back(clamped(cell, image.size(kFirstSpatial + d)));
  }
  Expr value = add_fold(computation, "sampled", axes, Op::Add, {corner},
                        select(is_inside, x(std::move(point)) * weight, like(weight, 0)))(vars_of(axes));
  if (mask) value = value * at(add_operand(computation, *mask), entry);
  computation.add_map("y", axes, value);
  return computation;
}

Computation fold_windows(const TensorType& columns, const Sizes& cells, const Window& window) {
  const Axis tap{"tap", taps_in(window)};
  if (columns.shape[1] % tap.extent != 0)
    fail("{} rows do not hold windows of {} cells", columns.shape[1], tap.extent);
  Computation computation;
  const Tensor x = add_operand(computation, columns);
  const std::vector<Axis> axes =
      axes_over_sizes(joined({columns.size(0), columns.shape[1] / tap.extent}, cells));
  Expr column = 0;
  Expr exists = boolean(true);
  for (size_t d = 0; d < window.size(); ++d) {
    const Slide& slide = window[d];
    const Expr start =
        axes[kFirstSpatial + d].var() + slide.pad_before - tap_along(tap.var(), window, d) * slide.dilation;
    exists = exists && start >= 0 && equal(start % slide.stride, 0) &&
             start / slide.stride < slide.positions(cells[d]);
    column = column * slide.positions(cells[d]) + start / slide.stride;
  }
  const Expr term =
      x({axes[0].var(), axes[1].var() * tap.extent + tap.var(), clamped(column, columns.size(2))});
  add_fold(computation, "y", axes, Op::Add, {tap}, select(exists, term, constant(x.type, 0)));
  return computation;
}

}  // namespace lw::ops
