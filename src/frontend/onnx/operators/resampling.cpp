#include <algorithm>
#include <cmath>

#include "compiler/ir/simplify.h"
#include "frontend/graph/whole_numbers.h"
#include "frontend/onnx/matching_sizes.h"
#include "frontend/onnx/node_reader.h"
#include "frontend/ops/grid_sample.h"
#include "frontend/ops/resize.h"

namespace lw::importer {
namespace {

/// Of the table for one dimension.
constexpr double kMostTaps = 1 << 24;

Expr real(double value) { return constant(DType::F64, value); }
Expr real(const Expr& number) { return Expr::cast(DType::F64, number); }

/// How one dimension is resized.
struct Scaling {
  size_t dimension;
  Expr from;
  Expr to = 0;
  /// `to` before it was rounded, as f64.
  Expr exact = 0;
  /// Their ratio, unless that depends on an open size.
  std::optional<double> scale;
  /// The part of the dimension that is kept, as shares of it.
  double start = 0;
  double end = 1;

  /// A distance in the result, as one in the source.
  [[nodiscard]] Expr unscaled(const Expr& distance) const {
    return is_open(from) && scale ? distance / real(*scale) : distance * real(from) / exact;
  }
};

bool is_given(NodeReader& node, size_t position) {
  const std::optional<graph::ValueId> value = node.optional_input(position);
  return value && element_count(node.shape(*value)) > 0;
}

void scale_by(Scaling& scaling, double scale) {
  // In f32, as the scale is, so that 10 * 0.7f is 7.
  const auto rounded = [&](const Expr& from) {
    const Expr kept = real(from) * real(scale) * real(scaling.end - scaling.start);
    return graph::in_whole_numbers(
        Expr::cast(DType::I64, Expr::make(Op::Floor, {Expr::cast(DType::F32, kept)})));
  };
  const int64_t most = rounded(room_for(scaling.from)).value().integer();
  if (!(scale > 0) || most < 0 || static_cast<double>(most) > kMostTaps)
    fail("cannot resize {} by {}", room_for(scaling.from), scale);
  scaling.scale = scale;
  scaling.exact = simplify(real(scaling.from) * real(scale));
  scaling.to = simplify(minimum(maximum(rounded(scaling.from), 0), most));
}

void fit_to(NodeReader& node, const Sizes& sizes, std::vector<Scaling>& scalings) {
  element_count(room_for(sizes));
  for (size_t i = 0; i < scalings.size(); ++i) {
    Scaling& scaling = scalings[i];
    // A batch or the channels mostly keep their size, though the model may work it out in another way.
    const bool stays = i < 2 && scalings.size() > 2 && node.decide(equal(sizes[i], scaling.from));
    scaling.to = stays ? scaling.from : sizes[i];
    scaling.exact = real(scaling.to);
    if (scaling.to == scaling.from) scaling.scale = 1;
    if (!is_open(Sizes{scaling.to, scaling.from}))
      scaling.scale = scaling.to.value().real() / scaling.from.value().real();
  }
  const std::string_view policy =
      node.choice("keep_aspect_ratio_policy", {"stretch", "not_larger", "not_smaller"});
  if (policy == "stretch") return;

  std::vector<double> ratios;
  for (const Scaling& scaling : scalings) {
    if (is_open(Sizes{scaling.to, scaling.from})) fail("keep_aspect_ratio_policy needs fixed sizes");
    ratios.push_back(*scaling.scale);
  }
  const double ratio = policy == "not_larger" ? std::ranges::min(ratios) : std::ranges::max(ratios);
  for (Scaling& scaling : scalings) {
    const double exact = scaling.from.value().real() * ratio;
    if (!(exact <= kMostTaps)) fail("cannot resize {} by {}", room_for(scaling.from), ratio);
    scaling = {scaling.dimension, scaling.from, std::llround(exact), real(exact), ratio,
               scaling.start,     scaling.end};
  }
}

std::vector<Scaling> read_scalings(NodeReader& node, bool crops) {
  const Sizes shape = node.sizes(node.input(0));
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
    fit_to(node, checked(node.sizes_input(3), "sizes"), scalings);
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
Expr source_position(std::string_view mode, const Scaling& scaling, const Expr& cell) {
  const Expr from = real(scaling.from);
  const Expr to = real(scaling.to);
  const Expr one = real(1.0);
  const Expr half = real(0.5);
  Expr centre = scaling.unscaled(cell + half);
  const auto if_single = [&](const Expr& then, const Expr& otherwise) {
    return select(equal(scaling.to, 1), then, otherwise);
  };
  if (mode == "asymmetric") return scaling.unscaled(cell);
  if (mode == "tf_half_pixel_for_nn") return centre;
  if (mode == "half_pixel_symmetric") return (from * half * (one - (to / scaling.exact))) + centre - half;
  if (mode == "align_corners") return if_single(real(0.0), cell * (from - one) / (to - one));
  if (mode == "tf_crop_and_resize")
    return (real(scaling.start) + (if_single(half, cell / (to - one)) * real(scaling.end - scaling.start))) *
           (from - one);
  return mode == "pytorch_half_pixel" ? if_single(real(0.0), centre - half) : centre - half;
}

Expr nearest_cell(const Expr& exact, std::string_view rounding) {
  // In f32, or a scale of 1.0f / 3 would miss every third cell by a hair.
  Expr position = real(Expr::cast(DType::F32, exact));
  if (rounding.starts_with("round")) position = position + real(rounding == "round_prefer_ceil" ? 0.5 : -0.5);
  const bool goes_down = rounding == "floor" || rounding == "round_prefer_ceil";
  return Expr::cast(DType::I64, Expr::make(goes_down ? Op::Floor : Op::Ceil, {position}));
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
      return scaling.to == scaling.from && (scaling.from == 0 || scaling.scale == 1) && scaling.start == 0 &&
             scaling.end == 1;
    });
    std::ranges::sort(scalings, {}, &Scaling::dimension);
    graph::ValueId x = node_.input(0);
    Sizes shape = node_.sizes(x);
    for (const Scaling& scaling : scalings) shape[scaling.dimension] = scaling.to;
    if (ops::product_of(shape) == 0) return node_.filled(ops::TensorType::of(node_.type(x).type, shape), 0);
    x = mode_ == "nearest" ? take_nearest(x, scalings, shape) : interpolate(x, scalings);
    for (const Scaling& scaling : crops ? scalings : std::vector<Scaling>()) x = fill_beyond(x, scaling);
    return x;
  }

 private:
  [[nodiscard]] double stretch(const Scaling& scaling) const {
    if (!antialiases_) return 1;
    if (!scaling.scale) fail("antialiasing needs a constant scale");
    return std::max(1 / *scaling.scale, 1.0);
  }

  graph::ValueId positions_of(const Scaling& scaling) {
    if (node_.decide(equal(scaling.from, 0)) ||
        static_cast<double>(room_for(scaling.to)) * stretch(scaling) > kMostTaps)
      fail("cannot resize {} to {}", node_.in_example(scaling.from), node_.in_example(scaling.to));
    const double farthest = std::max(std::abs(scaling.start), std::abs(scaling.end)) *
                            static_cast<double>(room_for(scaling.from));
    if (!(farthest <= 2 * static_cast<double>(kMaxElements)) || std::isnan(scaling.end))
      fail("the roi lies too far out");
    return node_.map(node_.count_up(scaling.to), [&](const Expr& cell) {
      return simplify(source_position(coordinates_, scaling, real(cell)));
    });
  }

  graph::ValueId take_nearest(graph::ValueId x, const std::vector<Scaling>& scalings, const Sizes& shape) {
    std::vector<graph::ValueId> operands{x};
    ops::Dimensions resized;
    for (const Scaling& scaling : scalings) {
      const std::string_view before_11 = scaling.scale.value_or(1) < 1 ? "ceil" : "floor";
      const std::string_view rounding = node_.opset() < 11 ? before_11 : rounding_;
      operands.push_back(node_.map(positions_of(scaling),
                                   [&](const Expr& position) { return nearest_cell(position, rounding); }));
      resized.push_back(scaling.dimension);
    }
    return resized.empty() ? x : node_.compute(ops::take_cells(node_.type(x), resized, shape), operands);
  }

  graph::ValueId interpolate(graph::ValueId x, std::vector<Scaling> scalings) {
    const DType type = node_.type(x).type;
    const DType wide = is_float(type) ? type : DType::F64;
    x = node_.cast(x, wide);
    // What shrinks most goes first; and of equals the last dimension, whose cells must be picked one by one.
    std::ranges::reverse(scalings);
    std::ranges::stable_sort(scalings, {}, [](const Scaling& scaling) { return scaling.scale.value_or(1); });
    for (const Scaling& scaling : scalings) {
      filter_.stretch = stretch(scaling);
      const graph::ValueId positions = positions_of(scaling);
      const graph::ValueId cells = node_.compute(ops::tap_cells(node_.type(positions), filter_), {positions});
      const graph::ValueId weights =
          node_.compute(ops::tap_weights(node_.type(positions), scaling.from, filter_, wide), {positions});
      x = node_.compute(ops::interpolate(node_.type(x), scaling.dimension, node_.type(cells)),
                        {x, cells, weights});
    }
    return type == wide
               ? x
               : node_.map(x, [&](const Expr& e) { return Expr::cast(type, Expr::make(Op::Round, {e})); });
  }

  graph::ValueId fill_beyond(graph::ValueId x, const Scaling& scaling) {
    const graph::ValueId inside = node_.map(positions_of(scaling), [&](const Expr& position) {
      return position >= real(0.0) && position <= real(simplify(scaling.from - 1));
    });
    return node_.elementwise(
        {x, node_.reshape(inside,
                          ops::replaced(Shape(node_.rank(x), 1), scaling.dimension, room_for(scaling.to)))},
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

/// One cell alone has no corners to align, and is a case of its own.
void require_several(NodeReader& node, const Expr& size) {
  if (is_open(size) && !node.decide(size >= 2)) fail("an open size is below 2");
}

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
  graph::ValueId image = node.input(0);
  graph::ValueId grid = node.input(1);
  if (node.rank(image) > 0 && node.rank(grid) > 0) agree(node, {{&image, 0}, {&grid, 0}});
  for (size_t d = 2; d < node.rank(image); ++d) require_several(node, node.sizes(image)[d]);
  return node.compute(ops::grid_sample(node.type(image), node.type(grid), how), {image, grid});
}

graph::ValueId import_affine_grid(NodeReader& node) {
  const graph::ValueId matrices = node.input(0);
  const Sizes size = node.sizes_input(1);
  if (size.size() < 3 || node.rank(matrices) == 0 ||
      !node.decide(equal(size.front(), node.sizes(matrices).front())))
    fail("the size {} does not fit matrices of shape {}", shape_text(room_for(size)),
         shape_text(node.shape(matrices)));
  element_count(room_for(size));
  for (size_t d = 2; d < size.size(); ++d) require_several(node, size[d]);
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
