#include "frontend/ops/transposed_convolution.h"

#include <numeric>

#include "compiler/ir/simplify.h"
#include "compiler/ir/typical_sizes.h"
#include "frontend/ops/window.h"
#include "support/base/arithmetic.h"
#include "support/base/error.h"

namespace lw::ops {
namespace {

// Fewer filters than this leave part of a register tile empty.
constexpr int64_t kFiltersToFillTile = 16;
// Storing a product and adding it to the result later costs about as much as so many multiply-adds.
constexpr double kCostOfOverlapping = 12;

/// One spatial dimension, with the image's cells and the window's taps.
struct Dimension : Spread {
  Expr cells;
  int64_t taps;

  /// Whether each of the `stride` phases of the result gets the same number of consecutive cells.
  [[nodiscard]] bool has_even_phases() const { return stride == 1 || (dilation == 1 && taps % stride == 0); }
};

/// A cell and a tap that land on a given position of the result, if `exists`.
struct Source {
  Axis candidates;
  Expr cell;
  Expr tap;
  Expr exists;
};

/// The x in [0, modulus) for which `a * x % modulus` is 1; the two have no common factor.
int64_t modular_inverse(int64_t a, int64_t modulus) {
  a %= modulus;
  return a <= 1 ? a : (((a - modular_inverse(modulus, a)) * modulus) + 1) / a;
}

/// Counts through the cells or through the taps that could land on `position`, whichever are fewer.
Source source_of(const Dimension& along, const Expr& position, Symbol name) {
  const Expr place = position + along.crop;
  const int64_t common = std::gcd(along.stride, along.dilation);
  const int64_t period = along.stride / common;
  const Axis candidates{
      name, std::min(along.cells.as_integer().value_or(along.taps), ceil_div(along.taps, period))};
  if (along.cells == candidates.extent) {
    const Expr offset = place - candidates.var() * along.stride;
    const Expr tap = offset / along.dilation;
    return {candidates, candidates.var(), tap,
            equal(offset % along.dilation, 0) && tap >= 0 && tap < along.taps};
  }
  const Expr first = place / common * modular_inverse(along.dilation / common, period) % period;
  const Expr tap = first + candidates.var() * period;
  const Expr cell = (along.dilation == 1 ? place : place - first * along.dilation) / along.stride -
                    candidates.var() * (along.dilation / common);
  return {candidates, cell, tap,
          equal(place % common, 0) && tap < along.taps && cell >= 0 && cell < along.cells};
}

/// The two ways to compute the sums. Each adds its stages, and returns the sum at `result_axes`.
class Builder {
 public:
  Builder(Computation& computation, Tensor image, const Sizes& sizes, Tensor weights,
          const std::vector<Spread>& spreads, int64_t groups)
      : computation_(computation),
        image_(std::move(image)),
        weights_(std::move(weights)),
        groups_(groups),
        batch_(axis_over("n", sizes[0])),
        filter_{"c", weights_.shape[1] * groups},
        channel_{"ci", image_.shape[1] / groups},
        result_axes_{batch_, filter_} {
    for (size_t d = 0; d < spreads.size(); ++d) {
      dimensions_.push_back({spreads[d], sizes[kFirstSpatial + d], weights_.shape[kFirstSpatial + d]});
      result_axes_.push_back(axis_over(fmt::format("o{}", d), spreads[d].extent));
    }
  }

  [[nodiscard]] const std::vector<Axis>& result_axes() const { return result_axes_; }

  /// Phases also multiply the padding round the image, and products also make cells that are cropped.
  [[nodiscard]] bool favours_phases() const {
    auto by_phases = static_cast<double>(channel_.extent);
    double by_products = by_phases + kCostOfOverlapping;
    for (const Dimension& along : dimensions_) {
      if (!along.has_even_phases()) return false;
      by_phases *= typical_of(parts_of(along.extent, along.stride) * along.taps).value().real();
      by_products *= typical_of(along.cells * along.taps).value().real();
    }
    const bool is_depthwise = channel_.extent == 1 && group_filters() == 1;
    return by_phases <= by_products && (group_filters() >= kFiltersToFillTile || is_depthwise);
  }

  /// The positions with one remainder by the stride are an ordinary convolution, with some of the taps.
  Expr by_phases() {
    std::vector<Axis> axes{batch_};
    std::vector<Expr> at_result{batch_.var()};
    std::vector<Expr> cell{batch_.var(), channel_in(filter_.var() / group_filters())};
    std::vector<Expr> weight{cell[1], filter_.var() % group_filters()};
    std::vector<Axis> phases;
    std::vector<Axis> over;
    for (size_t d = 0; d < dimensions_.size(); ++d) {
      const Dimension& along = dimensions_[d];
      const Axis position = axis_over(fmt::format("q{}", d), parts_of(along.extent, along.stride));
      const Axis phase{fmt::format("a{}", d), along.stride};
      const Axis tap{fmt::format("k{}", d), along.taps / along.stride};
      const Expr place = phase.var() + floor_mod(along.crop, along.stride);
      axes.insert(axes.end(), {position, phase});
      at_result.insert(at_result.end(),
                       {result_position(d) / along.stride, result_position(d) % along.stride});
      cell.push_back(position.var() + place / along.stride + tap.var() * along.dilation);
      weight.push_back(place % along.stride + (tap.extent - 1 - tap.var()) * along.stride);
      phases.push_back(phase);
      over.push_back(tap);
    }
    axes.push_back(filter_);
    at_result.push_back(filter_.var());
    over.push_back(channel_);

    std::vector<Axis> weight_axes = phases;
    weight_axes.insert(weight_axes.end(), over.begin(), over.end());
    weight_axes.push_back(filter_);
    const Tensor sorted = computation_.add_map("sorted", weight_axes, tidy(weights_(weight), weight_axes));
    std::vector<Axis> all = axes;
    all.insert(all.end(), over.begin(), over.end());
    const Expr term = tidy(padded_for_phases()(cell), all) * sorted(vars_of(weight_axes));
    return add_fold(computation_, "phases", axes, Op::Add, over, term)(at_result);
  }

  /// One matrix product gives each cell's whole window of results; the windows are then added where they
  /// overlap. Its columns count groups, taps and filters, so that even a single filter fills the vectors.
  Expr by_products() {
    const int64_t group_columns = element_count({weights_.shape.begin() + 1, weights_.shape.end()});
    const Axis column{"j", groups_ * group_columns};
    std::vector<Axis> axes{batch_};
    std::vector<Expr> cell{batch_.var(), channel_in(column.var() / group_columns)};
    std::vector<Expr> weight{cell[1], column.var() % group_filters()};
    std::vector<Expr> at_result{batch_.var()};
    Expr result_column = group_of_result() * group_columns + filter_.var() % group_filters();
    std::vector<Axis> over;
    Expr exists = boolean(true);
    int64_t step = group_columns;
    for (size_t d = 0; d < dimensions_.size(); ++d) {
      const Dimension& along = dimensions_[d];
      step /= along.taps;
      axes.push_back(axis_over(fmt::format("i{}", d), along.cells));
      cell.push_back(axes.back().var());
      weight.push_back(column.var() / step % along.taps);
      const Source source = source_of(along, result_position(d), fmt::format("k{}", d));
      at_result.push_back(source.cell);
      result_column = result_column + source.tap * step;
      over.push_back(source.candidates);
      exists = exists && source.exists;
    }
    axes.push_back(column);
    at_result.push_back(result_column);

    const Tensor sorted = computation_.add_map("sorted", {channel_, column}, tidy(weights_(weight), axes));
    const Tensor products = add_fold(computation_, "products", axes, Op::Add, {channel_},
                                     tidy(image_(cell), axes) * sorted({channel_.var(), column.var()}));
    std::vector<Axis> all = result_axes_;
    all.insert(all.end(), over.begin(), over.end());
    const Expr term = tidy(select(exists, products(at_result), constant(image_.type, 0)), all);
    return add_fold(computation_, "total", result_axes_, Op::Add, over, term)(vars_of(result_axes_));
  }

 private:
  [[nodiscard]] int64_t group_filters() const { return weights_.shape[1]; }
  [[nodiscard]] Expr group_of_result() const { return filter_.var() / group_filters(); }
  [[nodiscard]] Expr result_position(size_t d) const { return result_axes_[kFirstSpatial + d].var(); }
  [[nodiscard]] Expr channel_in(const Expr& group) const { return group * channel_.extent + channel_.var(); }

  static Expr tidy(const Expr& expr, const std::vector<Axis>& axes) {
    Ranges ranges;
    for (const Axis& axis : axes) ranges.set(axis.name, {0, std::max<int64_t>(axis.extent - 1, 0)});
    return simplify(expr, ranges);
  }

  Tensor padded_for_phases() {
    std::vector<Axis> axes = axes_over(image_.shape);
    axes.front().bound = batch_.bound;
    std::vector<Expr> indices = vars_of(axes);
    Expr inside = boolean(true);
    for (size_t d = 0; d < dimensions_.size(); ++d) {
      const Dimension& along = dimensions_[d];
      const int64_t reach = ((along.taps / along.stride) - 1) * along.dilation;
      Axis& axis = axes[kFirstSpatial + d];
      axis = axis_over(axis.name, simplify(parts_of(along.extent, along.stride) + reach +
                                           (floor_mod(along.crop, along.stride) == 0 ? 0 : 1)));
      const Expr cell = axis.var() + floor_div(along.crop, along.stride) - reach;
      indices[kFirstSpatial + d] = cell;
      inside = inside && cell >= 0 && cell < along.cells;
    }
    return computation_.add_map("padded", axes,
                                tidy(select(inside, image_(indices), constant(image_.type, 0)), axes));
  }

  Computation& computation_;
  Tensor image_;
  Tensor weights_;
  int64_t groups_;
  Axis batch_;
  Axis filter_;
  /// Of one group.
  Axis channel_;
  std::vector<Axis> result_axes_;
  std::vector<Dimension> dimensions_;
};

}  // namespace

Computation transposed_convolution(const TensorType& image, const TensorType& weights,
                                   const std::optional<TensorType>& bias, const std::vector<Spread>& spreads,
                                   int64_t groups, bool weights_are_finite) {
  invariant(
      image.shape.size() == spreads.size() + kFirstSpatial && weights.shape.size() == image.shape.size(),
      "the image and the weights have a spatial dimension for each spread");
  check_same_type(image, weights);
  if (groups < 1 || groups > image.shape[1] || image.shape[1] % groups != 0 ||
      image.shape[1] != weights.shape[0] || weights.shape[1] == 0) {
    fail("weights of shape {} do not fit an image of shape {} in {} group(s)", shape_text(weights.shape),
         shape_text(image.shape), groups);
  }
  const int64_t filters = weights.shape[1] * groups;
  check_bias(image, bias, filters);

  Computation computation;
  const Tensor x = add_operand(computation, image);
  const Tensor w = add_operand(computation, weights);
  Builder builder(computation, x, image.sizes(), w, spreads, groups);
  Expr value = weights_are_finite && builder.favours_phases() ? builder.by_phases() : builder.by_products();
  if (bias) value = value + add_operand(computation, *bias)({builder.result_axes()[1].var()});
  computation.add_map("y", builder.result_axes(), value);
  return computation;
}

}  // namespace lw::ops
