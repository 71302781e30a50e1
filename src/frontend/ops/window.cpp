#include "frontend/ops/window.h"

#include "compiler/ir/printer.h"
#include "compiler/ir/simplify.h"
#include "frontend/ops/elementwise.h"
#include "support/base/arithmetic.h"
#include "support/base/error.h"

namespace lw::ops {
namespace {

/// A window's sweep over an image.
class Sweep {
 public:
  Sweep(const TensorType& image, const Window& window, const Expr& result_channels)
      : image_(image), window_(window) {
    invariant(image.shape.size() == window.size() + kFirstSpatial,
              "a window has the image's spatial dimensions");
    axes_ = {axis_over("n", image.size(0)), axis_over("c", result_channels)};
    for (size_t d = 0; d < window.size(); ++d) {
      axes_.push_back(axis_over(fmt::format("o{}", d), window[d].positions(image.size(kFirstSpatial + d))));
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

 private:
  Tensor padded(Computation& computation, const Tensor& image, const Expr& fill) const {
    std::vector<Axis> axes = axes_over(image_);
    std::vector<Expr> indices = vars_of(axes);
    std::optional<Expr> inside;
    const auto require = [&](const Expr& condition) { inside = inside ? *inside && condition : condition; };
    for (size_t d = 0; d < window_.size(); ++d) {
      Axis& axis = axes[kFirstSpatial + d];
      const Expr& begin = window_[d].pad_before;
      const Expr cells = axis.size();
      axis = axis_over(axis.name, window_[d].reach(cells));
      if (begin != 0) {
        require(axis.var() >= begin);
        // The check of bounds cannot follow a pad that depends on an open size.
        indices[kFirstSpatial + d] = is_open(begin) ? clamped(axis.var() - begin, cells) : axis.var() - begin;
      }
      if (window_[d].overhangs(cells)) require(axis.var() < simplify(begin + cells));
    }
    if (!inside) return image;
    return computation.add_map("padded", std::move(axes), select(*inside, image(std::move(indices)), fill));
  }

  TensorType image_;
  Window window_;
  std::vector<Axis> axes_;
  std::vector<Axis> taps_;
};

Expr group_of(const Expr& filter, int64_t filters, int64_t groups) {
  if (groups == 1) return 0;
  return groups == filters ? filter : filter / (filters / groups);
}

/// How many of a window's cells lie in [begin, end), which count from the start of the padding.
Expr cells_between(const Slide& slide, const Axis& position, const Expr& begin, const Expr& end) {
  const auto taps_before = [&](const Expr& bound) {
    const Expr taps = (simplify(bound + slide.dilation - 1) - position.var() * slide.stride) / slide.dilation;
    return minimum(maximum(taps, 0), slide.size);
  };
  return taps_before(end) - taps_before(begin);
}

}  // namespace

Expr Slide::positions(const Expr& extent) const {
  if (covers_all) return parts_of(extent, stride);
  const Expr slack = simplify(pad_before + extent + pad_after - span());
  Expr count = (round_up ? parts_of(slack, stride) : slack / stride) + 1;
  if (round_up && (!is_open(extent) || room_for(pad_after) + stride > span()))
    count = select((count - 1) * stride >= pad_before + extent, count - 1, count);
  count = simplify(count);
  if (count.as_integer().value_or(1) < (round_up ? 0 : 1))
    fail("a window of {} cells does not fit in {} with padding", span(), to_text(simplify(slack + span())));
  return count;
}

Expr Slide::reach(const Expr& extent) const { return simplify((positions(extent) - 1) * stride + span()); }

bool Slide::overhangs(const Expr& extent) const {
  if (is_open(extent) && pad_after == 0 && !round_up) return false;
  return simplify(reach(extent) > pad_before + extent) != boolean(false);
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
  const Sweep sweep(image, window, filters);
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
  const Sweep sweep(image, window, image.size(1));
  const Expr cell = sweep.read(computation, x, sweep.channel().var(), Expr(Scalar::lowest(x.type)));
  add_fold(computation, "y", sweep.axes(), Op::Max, sweep.taps(), cell);
  return computation;
}

Computation max_pool_positions(const TensorType& image, const Window& window, const Sizes& strides) {
  Computation computation;
  const Tensor x = add_operand(computation, image);
  const Sweep sweep(image, window, image.size(1));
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
    is_it = is_it && index >= 0 && index < image.size(kFirstSpatial + d);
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
  const Sweep sweep(image, window, image.size(1));
  const Expr cell = sweep.read(computation, x, sweep.channel().var(), constant(x.type, 0));
  add_fold(computation, "y", sweep.axes(), Op::Add, sweep.taps(), cell);
  return computation;
}

Computation average_pool(const TensorType& image, const Window& window, bool count_padding) {
  check_float(image);
  Computation computation;
  const Tensor x = add_operand(computation, image);
  const Sweep sweep(image, window, image.size(1));
  const Expr cell = sweep.read(computation, x, sweep.channel().var(), constant(x.type, 0));
  const Tensor sum = add_fold(computation, "total", sweep.axes(), Op::Add, sweep.taps(), cell);

  const std::vector<Axis> positions(sweep.axes().begin() + kFirstSpatial, sweep.axes().end());
  Expr count = 1;
  for (size_t d = 0; d < window.size(); ++d) {
    const Slide& slide = window[d];
    const Expr cells = image.size(kFirstSpatial + d);
    const Expr begin = count_padding ? 0 : slide.pad_before;
    const Expr end = simplify(slide.pad_before + cells + (count_padding ? slide.pad_after : 0));
    const bool stays_within = !slide.overhangs(cells) || (count_padding && !slide.round_up) ||
                              simplify(slide.reach(cells) <= end) == boolean(true);
    const bool always_whole = begin == 0 && stays_within;
    count = count * (always_whole ? Expr(slide.size) : cells_between(slide, positions[d], begin, end));
  }
  Expr divisor = simplify(Expr::cast(x.type, count));
  if (divisor.op() != Op::Const)
    divisor = computation.add_map("cells", positions, divisor)(vars_of(positions));
  computation.add_map("y", sweep.axes(), sum(vars_of(sweep.axes())) / divisor);
  return computation;
}

}  // namespace lw::ops
