#include <algorithm>
#include <cmath>

#include "frontend/onnx/node_reader.h"
#include "frontend/ops/grid_sample.h"
#include "frontend/ops/resize.h"

namespace lw::importer {
namespace {

/// Of the table for one dimension.
constexpr double kMostTaps = 1 << 24;

/// How one dimension is resized.
struct Scaling {
  size_t dimension;
  int64_t from;
  int64_t to;
  /// `to` before it was rounded.
  double exact;
  /// The part of the dimension that is kept, as shares of it.
  double start = 0;
  double end = 1;

  [[nodiscard]] double scale() const { return exact / static_cast<double>(from); }
};

bool is_given(NodeReader& node, size_t position) {
  const std::optional<graph::ValueId> value = node.optional_input(position);
  return value && element_count(node.shape(*value)) > 0;
}

void scale_by(Scaling& scaling, double scale) {
  scaling.exact = static_cast<double>(scaling.from) * scale;
  // In f32, as the scale is, so that 10 * 0.7f is 7.
  const double rounded = std::floor(static_cast<float>(scaling.exact * (scaling.end - scaling.start)));
  if (!(scale > 0) || !(rounded >= 0 && rounded <= kMostTaps))
    fail("cannot resize {} by {}", scaling.from, scale);
  scaling.to = static_cast<int64_t>(rounded);
}

void fit_to(NodeReader& node, const Shape& sizes, std::vector<Scaling>& scalings) {
  element_count(sizes);
  std::vector<double> ratios;
  for (Scaling& scaling : scalings) {
    scaling.to = sizes[ratios.size()];
    scaling.exact = static_cast<double>(scaling.to);
    ratios.push_back(scaling.scale());
  }
  const std::string_view policy =
      node.choice("keep_aspect_ratio_policy", {"stretch", "not_larger", "not_smaller"});
  if (policy == "stretch") return;
  const double ratio = policy == "not_larger" ? std::ranges::min(ratios) : std::ranges::max(ratios);
  for (Scaling& scaling : scalings) {
    scaling.exact = static_cast<double>(scaling.from) * ratio;
    if (!(scaling.exact <= kMostTaps)) fail("cannot resize {} by {}", scaling.from, ratio);
    scaling.to = std::llround(scaling.exact);
  }
}

std::vector<Scaling> read_scalings(NodeReader& node, bool crops) {
  const Shape shape = node.shape(node.input(0));
  const std::optional<Shape> axes = node.attribute<Shape>("axes");
  std::vector<Scaling> scalings;
  for (const size_t d : axes ? dimensions_of(*axes, shape.size()) : ops::dimensions(0, shape.size()))
    scalings.push_back({d, shape[d]});
  const auto checked = [&](auto list, std::string_view name, size_t each = 1) {
    if (list.size() != each * scalings.size() || list.empty())
      fail("{} axes need {} {}, not {}", scalings.size(), each * scalings.size(), name, list.size());
    return list;
  };
  const bool has_region = node.opset() >= 11;
  if (has_region && is_given(node, 1) && crops) {
    const std::vector<double> region = checked(node.reals_input(1), "limits in roi", 2);
    for (size_t i = 0; i < scalings.size(); ++i) {
      scalings[i].start = region[i];
      scalings[i].end = region[scalings.size() + i];
    }
  }
  if (has_region && is_given(node, 3)) {
    if (is_given(node, 2)) fail("scales and sizes cannot both be given");
    fit_to(node, checked(node.integers_input(3), "sizes"), scalings);
    return scalings;
  }
  node.has_no_effect("keep_aspect_ratio_policy");
  const std::vector<float> stated =
      node.opset() < 9 ? node.required<std::vector<float>>("scales") : std::vector<float>();
  const std::vector<double> scales =
      checked(node.opset() < 9 ? std::vector<double>(stated.begin(), stated.end())
                               : node.reals_input(has_region ? 2 : 1),
              "scales");
  for (size_t i = 0; i < scalings.size(); ++i) scale_by(scalings[i], scales[i]);
  return scalings;
}

/// Where a cell of the result lies among those of the source.
double source_position(std::string_view mode, const Scaling& scaling, double cell) {
  const auto from = static_cast<double>(scaling.from);
  const auto to = static_cast<double>(scaling.to);
  const double centre = (cell + 0.5) * from / scaling.exact;
  if (mode == "asymmetric") return cell * from / scaling.exact;
  if (mode == "tf_half_pixel_for_nn") return centre;
  if (mode == "half_pixel_symmetric") return (from / 2 * (1 - (to / scaling.exact))) + centre - 0.5;
  if (mode == "align_corners") return scaling.to == 1 ? 0 : cell * (from - 1) / (to - 1);
  if (mode == "tf_crop_and_resize") {
    const double share = scaling.to == 1 ? 0.5 : cell / (to - 1);
    return (scaling.start + (share * (scaling.end - scaling.start))) * (from - 1);
  }
  return mode == "pytorch_half_pixel" && scaling.to == 1 ? 0 : centre - 0.5;
}

Array nearest_cells(const std::vector<double>& positions, std::string_view rounding) {
  Array cells(DType::I64, {std::ssize(positions)});
  std::ranges::transform(positions, cells.data<int64_t>(), [&](double exact) {
    // In f32, or a scale of 1.0f / 3 would miss every third cell by a hair.
    const double position = static_cast<float>(exact);
    if (rounding == "floor") return static_cast<int64_t>(std::floor(position));
    if (rounding == "ceil") return static_cast<int64_t>(std::ceil(position));
    return static_cast<int64_t>(rounding == "round_prefer_ceil" ? std::floor(position + 0.5)
                                                                : std::ceil(position - 0.5));
  });
  return cells;
}

class Resizer {
 public:
  explicit Resizer(NodeReader& node)
      : node_(node),
        mode_(node.choice("mode", {"nearest", "linear", "cubic"})),
        coordinates_(node.opset() < 11 ? "asymmetric"
                                       : node.choice("coordinate_transformation_mode",
                                                     {"half_pixel", "half_pixel_symmetric",
                                                      "pytorch_half_pixel", "align_corners", "asymmetric",
                                                      "tf_half_pixel_for_nn", "tf_crop_and_resize"})),
        rounding_(node.choice("nearest_mode", {"round_prefer_floor", "round_prefer_ceil", "floor", "ceil"})),
        filter_{.kind = mode_ == "cubic" ? ops::Filter::Kind::Cubic : ops::Filter::Kind::Linear,
                .cubic_coefficient = node.real("cubic_coeff_a", -0.75F),
                .excludes_outside = node.flag("exclude_outside")},
        antialiases_(node.flag("antialias")),
        beyond_(node.real("extrapolation_value", 0)) {}

  graph::ValueId run() {
    const bool crops = coordinates_ == "tf_crop_and_resize";
    std::vector<Scaling> scalings = read_scalings(node_, crops);
    std::erase_if(scalings, [&](const Scaling& scaling) {
      return scaling.to == scaling.from && (scaling.from == 0 || scaling.scale() == 1) &&
             scaling.start == 0 && scaling.end == 1;
    });
    std::ranges::sort(scalings, {}, &Scaling::dimension);
    graph::ValueId x = node_.input(0);
    Shape shape = node_.shape(x);
    for (const Scaling& scaling : scalings) shape[scaling.dimension] = scaling.to;
    if (element_count(shape) == 0) return node_.filled({node_.type(x).type, shape}, 0);
    x = mode_ == "nearest" ? take_nearest(x, scalings, shape) : interpolate(x, scalings);
    for (const Scaling& scaling : crops ? scalings : std::vector<Scaling>()) x = fill_beyond(x, scaling);
    return x;
  }

 private:
  [[nodiscard]] double stretch(const Scaling& scaling) const {
    return antialiases_ ? std::max(1 / scaling.scale(), 1.0) : 1;
  }

  [[nodiscard]] std::vector<double> positions_of(const Scaling& scaling) const {
    if (scaling.from == 0 || static_cast<double>(scaling.to) * stretch(scaling) > kMostTaps)
      fail("cannot resize {} to {}", scaling.from, scaling.to);
    std::vector<double> positions(scaling.to);
    for (int64_t cell = 0; cell < scaling.to; ++cell) {
      positions[cell] = source_position(coordinates_, scaling, static_cast<double>(cell));
      if (!(std::abs(positions[cell]) <= 2 * static_cast<double>(kMaxElements)))
        fail("the roi lies too far out");
    }
    return positions;
  }

  graph::ValueId take_nearest(graph::ValueId x, const std::vector<Scaling>& scalings, const Shape& shape) {
    std::vector<graph::ValueId> operands{x};
    ops::Dimensions resized;
    for (const Scaling& scaling : scalings) {
      const std::string_view before_11 = scaling.scale() < 1 ? "ceil" : "floor";
      operands.push_back(
          node_.constant(nearest_cells(positions_of(scaling), node_.opset() < 11 ? before_11 : rounding_)));
      resized.push_back(scaling.dimension);
    }
    return resized.empty() ? x : node_.compute(ops::take_cells(node_.type(x), resized, shape), operands);
  }

  graph::ValueId interpolate(graph::ValueId x, std::vector<Scaling> scalings) {
    const DType type = node_.type(x).type;
    const DType real = is_float(type) ? type : DType::F64;
    x = node_.cast(x, real);
    // What shrinks most goes first; and of equals the last dimension, whose cells must be picked one by one.
    std::ranges::reverse(scalings);
    std::ranges::stable_sort(scalings, {}, &Scaling::scale);
    for (const Scaling& scaling : scalings) {
      filter_.stretch = stretch(scaling);
      const ops::Taps taps = ops::taps_at(positions_of(scaling), scaling.from, filter_, real);
      x = node_.compute(ops::interpolate(node_.type(x), scaling.dimension, taps.cells.shape()),
                        {x, node_.constant(taps.cells), node_.constant(taps.weights)});
    }
    return type == real
               ? x
               : node_.map(x, [&](const Expr& e) { return Expr::cast(type, Expr::make(Op::Round, {e})); });
  }

  graph::ValueId fill_beyond(graph::ValueId x, const Scaling& scaling) {
    const Array inside(DType::Bool, ops::replaced(Shape(node_.rank(x), 1), scaling.dimension, scaling.to));
    std::ranges::transform(positions_of(scaling), inside.data<std::uint8_t>(), [&](double position) {
      return position >= 0 && position <= static_cast<double>(scaling.from - 1);
    });
    return node_.elementwise({x, node_.constant(inside)},
                             [&](const Elements& e) { return select(e[1], e[0], ops::like(e[0], beyond_)); });
  }

  NodeReader& node_;
  std::string_view mode_;
  std::string_view coordinates_;
  std::string_view rounding_;
  ops::Filter filter_;
  bool antialiases_;
  double beyond_;
};

graph::ValueId import_resize(NodeReader& node) { return Resizer(node).run(); }

graph::ValueId import_grid_sample(NodeReader& node) {
  using Mode = ops::Sampling::Mode;
  using Outside = ops::Sampling::Outside;
  const std::string_view mode = node.opset() >= 20 ? node.choice("mode", {"linear", "nearest", "cubic"})
                                                   : node.choice("mode", {"bilinear", "nearest", "bicubic"});
  const std::string_view outside = node.choice("padding_mode", {"zeros", "border", "reflection"});
  ops::Sampling how{Mode::Linear, Outside::Zeros, node.flag("align_corners")};
  if (mode == "nearest") how.mode = Mode::Nearest;
  if (mode.ends_with("cubic")) how.mode = Mode::Cubic;
  if (outside == "border") how.outside = Outside::Border;
  if (outside == "reflection") how.outside = Outside::Reflection;
  const graph::ValueId image = node.input(0);
  const graph::ValueId grid = node.input(1);
  return node.compute(ops::grid_sample(node.type(image), node.type(grid), how), {image, grid});
}

graph::ValueId import_affine_grid(NodeReader& node) {
  const graph::ValueId matrices = node.input(0);
  const Shape size = node.integers_input(1);
  if (size.size() < 3 || node.rank(matrices) == 0 || size.front() != node.shape(matrices).front())
    fail("the size {} does not fit matrices of shape {}", shape_text(size), shape_text(node.shape(matrices)));
  element_count(size);
  return node.compute(
      ops::affine_grid(node.type(matrices), ops::part(size, 2, size.size()), node.flag("align_corners")),
      {matrices}, graph::Preference::RowMajor);
}

}  // namespace

std::vector<Operator> resampling_operators() {
  return {
      {"AffineGrid", 20, import_affine_grid, {1}},
      {"GridSample", 16, import_grid_sample},
      {"Resize", 10, import_resize, {1, 2, 3}},
      {"Upsample", 7, import_resize, {1}},
  };
}

}  // namespace lw::importer
