#include "frontend/ops/window.h"

#include "compiler/ir/simplify.h"
#include "frontend/ops/elementwise.h"
#include "support/base/arithmetic.h"
#include "support/base/error.h"

namespace lw::ops {
namespace {

/// A window's sweep over an image.
class Sweep {
 public:
  Sweep(const Shape& image, const Window& window, int64_t result_channels) : window_(window) {
    invariant(image.size() == window.size() + kFirstSpatial, "a window has the image's spatial dimensions");
    axes_ = {{"n", image[0]}, {"c", result_channels}};
    for (size_t d = 0; d < window.size(); ++d) {
      axes_.push_back({fmt::format("o{}", d), window[d].positions(image[kFirstSpatial + d])});
      taps_.push_back({fmt::format("k{}", d), window[d].size});
    }
  }

  /// Of the result.
  [[nodiscard]] const std::vector<Axis>& axes() const { return axes_; }
  /// Over the window's cells.
  [[nodiscard]] const std::vector<Axis>& taps() const { return taps_; }
  [[nodiscard]] const Axis& channel() const { return axes_[1]; }

  /// The cell under the window. Adds a padding stage if the window ever leaves the image.
  Expr read(Computation& computation, const Tensor& image, const Expr& channel, const Expr& fill) const {
    std::vector<Expr> indices{axes_.front().var(), channel};
    for (size_t d = 0; d < window_.size(); ++d) {
      indices.push_back(axes_[kFirstSpatial + d].var() * window_[d].stride +
                        taps_[d].var() * window_[d].dilation);
    }
    return padded(computation, image, fill)(std::move(indices));
  }

  /// The cells that the window passes over along a spatial dimension, from the start of the padding.
  [[nodiscard]] int64_t reach(size_t d) const {
    return ((axes_[kFirstSpatial + d].extent - 1) * window_[d].stride) + window_[d].span();
  }

 private:
  Tensor padded(Computation& computation, const Tensor& image, const Expr& fill) const {
    std::vector<Axis> axes = axes_over(image.shape);
    std::vector<Expr> indices = vars_of(axes);
    std::optional<Expr> inside;
    const auto require = [&](const Expr& condition) { inside = inside ? *inside && condition : condition; };
    for (size_t d = 0; d < window_.size(); ++d) {
      Axis& axis = axes[kFirstSpatial + d];
      const int64_t begin = window_[d].pad_before;
      const int64_t end = begin + axis.extent;
      axis.extent = reach(d);
      if (begin > 0) {
        require(axis.var() >= begin);
        indices[kFirstSpatial + d] = axis.var() - begin;
      }
      if (axis.extent > end) require(axis.var() < end);
    }
    if (!inside) return image;
    return computation.add_map("padded", std::move(axes), select(*inside, image(std::move(indices)), fill));
  }

  Window window_;
  std::vector<Axis> axes_;
  std::vector<Axis> taps_;
};

Expr group_of(const Expr& filter, int64_t filters, int64_t groups) {
  if (groups == 1) return 0;
  return groups == filters ? filter : filter / (filters / groups);
}

/// How many of a window's cells lie in [begin, end), which count from the start of the padding.
Expr cells_between(const Slide& slide, const Axis& position, int64_t begin, int64_t end) {
  const auto taps_before = [&](int64_t bound) {
    const Expr taps = (Expr(bound + slide.dilation - 1) - position.var() * slide.stride) / slide.dilation;
    return minimum(maximum(taps, 0), slide.size);
  };
  return taps_before(end) - taps_before(begin);
}

}  // namespace

int64_t Slide::positions(int64_t extent) const {
  const int64_t slack = pad_before + extent + pad_after - span();
  int64_t count = floor_div(slack, stride) + 1;
  if (round_up) {
    count = ceil_div(slack, stride) + 1;
    if ((count - 1) * stride >= pad_before + extent) --count;
  }
  if (count < (round_up ? 0 : 1))
    fail("a window of {} cells does not fit in {} with padding", span(), slack + span());
  return count;
}

Computation convolution(const TensorType& image, const TensorType& weights,
                        const std::optional<TensorType>& bias, const Window& window, int64_t groups) {
  check_same_type(image, weights);
  const int64_t filters = weights.shape[0];
  const Axis group_channel{"ci", weights.shape[1]};
  if (groups < 1 || filters % groups != 0 || image.shape[1] % groups != 0 ||
      image.shape[1] / groups != group_channel.extent) {
    fail("weights of shape {} do not fit an image of shape {} in {} group(s)", shape_text(weights.shape),
         shape_text(image.shape), groups);
  }
  check_bias(image, bias, filters);

  Computation computation;
  const Tensor x = add_operand(computation, image);
  const Tensor w = add_operand(computation, weights);
  const Sweep sweep(image.shape, window, filters);
  const Expr filter = sweep.channel().var();
  const Expr group = group_of(filter, filters, groups);
  const Expr cell =
      sweep.read(computation, x, group * group_channel.extent + group_channel.var(), constant(x.type, 0));

  std::vector<Expr> weight_indices = vars_of(sweep.taps());
  weight_indices.insert(weight_indices.begin(), {filter, group_channel.var()});
  std::vector<Axis> over = sweep.taps();
  over.push_back(group_channel);
  const Tensor sum = add_fold(computation, "total", sweep.axes(), Op::Add, over, cell * w(weight_indices));
  if (bias) {
    const Tensor b = add_operand(computation, *bias);
    computation.add_map("y", sweep.axes(), sum(vars_of(sweep.axes())) + b({filter}));
  }
  return computation;
}

Computation max_pool(const TensorType& image, const Window& window) {
  Computation computation;
  const Tensor x = add_operand(computation, image);
  const Sweep sweep(image.shape, window, image.shape[1]);
  const Expr cell = sweep.read(computation, x, sweep.channel().var(), Expr(Scalar::lowest(x.type)));
  add_fold(computation, "y", sweep.axes(), Op::Max, sweep.taps(), cell);
  return computation;
}

Computation max_pool_positions(const TensorType& image, const Window& window, const Shape& strides) {
  Computation computation;
  const Tensor x = add_operand(computation, image);
  const Sweep sweep(image.shape, window, image.shape[1]);
  const std::vector<Axis>& axes = sweep.axes();
  const Expr cell = sweep.read(computation, x, sweep.channel().var(), Expr(Scalar::lowest(x.type)));
  const Expr largest = add_fold(computation, "largest", axes, Op::Max, sweep.taps(), cell)(vars_of(axes));

  // The first such cell in row-major order, whichever order the result counts in.
  const Shape steps = row_major_strides(image.shape);
  Expr offset = axes[0].var() * steps[0] + axes[1].var() * steps[1];
  Expr is_it = equal(cell, largest) || is_nan(cell);
  for (size_t d = 0; d < window.size(); ++d) {
    const Slide& slide = window[d];
    const Expr index = axes[kFirstSpatial + d].var() * slide.stride + sweep.taps()[d].var() * slide.dilation -
                       slide.pad_before;
    is_it = is_it && index >= 0 && index < image.shape[kFirstSpatial + d];
    offset = offset + index * steps[kFirstSpatial + d];
  }
  const Expr none(Scalar::highest(DType::I64));
  const Expr first =
      add_fold(computation, "first", axes, Op::Min, sweep.taps(), select(is_it, offset, none))(vars_of(axes));
  Expr position = 0;
  for (size_t d = 0; d < steps.size(); ++d)
    position = position + first / steps[d] % image.shape[d] * strides[d];
  computation.add_map("y", axes, position);
  return computation;
}

Computation sum_pool(const TensorType& image, const Window& window) {
  Computation computation;
  const Tensor x = add_operand(computation, image);
  const Sweep sweep(image.shape, window, image.shape[1]);
  const Expr cell = sweep.read(computation, x, sweep.channel().var(), constant(x.type, 0));
  add_fold(computation, "y", sweep.axes(), Op::Add, sweep.taps(), cell);
  return computation;
}

Computation average_pool(const TensorType& image, const Window& window, bool count_padding) {
  check_float(image);
  Computation computation;
  const Tensor x = add_operand(computation, image);
  const Sweep sweep(image.shape, window, image.shape[1]);
  const Expr cell = sweep.read(computation, x, sweep.channel().var(), constant(x.type, 0));
  const Tensor sum = add_fold(computation, "total", sweep.axes(), Op::Add, sweep.taps(), cell);

  const std::vector<Axis> positions(sweep.axes().begin() + kFirstSpatial, sweep.axes().end());
  Expr count = 1;
  for (size_t d = 0; d < window.size(); ++d) {
    const Slide& slide = window[d];
    const int64_t begin = count_padding ? 0 : slide.pad_before;
    const int64_t end =
        slide.pad_before + image.shape[kFirstSpatial + d] + (count_padding ? slide.pad_after : 0);
    const bool always_whole = begin == 0 && sweep.reach(d) <= end;
    count = count * (always_whole ? Expr(slide.size) : cells_between(slide, positions[d], begin, end));
  }
  Expr divisor = simplify(Expr::cast(x.type, count));
  if (divisor.op() != Op::Const)
    divisor = computation.add_map("cells", positions, divisor)(vars_of(positions));
  computation.add_map("y", sweep.axes(), sum(vars_of(sweep.axes())) / divisor);
  return computation;
}

}  // namespace lw::ops
