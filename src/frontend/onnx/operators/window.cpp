#include "frontend/onnx/operators/window.h"

#include <algorithm>
#include <limits>

#include "compiler/ir/simplify.h"
#include "frontend/onnx/matching_sizes.h"
#include "frontend/onnx/open_views.h"
#include "frontend/ops/scatter.h"
#include "frontend/ops/transposed_convolution.h"
#include "frontend/ops/window.h"
#include "support/base/arithmetic.h"

namespace lw::importer {
namespace {

Shape spatial_extents(const Shape& shape) {
  if (shape.size() < 3) fail("the shape {} is not [batch, channels, spatial...]", shape_text(shape));
  return {shape.begin() + 2, shape.end()};
}

Sizes spatial_sizes(const ops::TensorType& image) {
  return ops::part(image.sizes(), 2, 2 + spatial_extents(image.shape).size());
}

/// Products of two of these cannot overflow.
Shape checked_list(std::string_view name, Shape list, size_t length, int64_t least) {
  if (list.size() != length || std::ranges::min(list) < least ||
      std::ranges::max(list) > std::numeric_limits<int32_t>::max()) {
    fail("{} must be {} numbers from {} to 2^31 - 1, not {}", name, length, least, shape_text(list));
  }
  return list;
}

Shape list_attribute(NodeReader& node, std::string_view name, size_t length, int64_t least) {
  return checked_list(name, node.attribute<Shape>(name).value_or(Shape(length, least)), length, least);
}

/// The window with the pads that the node lists, and its auto_pad.
std::pair<ops::Window, std::string_view> read_stated_window(NodeReader& node, size_t rank,
                                                            const Shape& kernel) {
  const Shape sizes = checked_list("the kernel's shape", kernel, rank, 1);
  const Shape strides = list_attribute(node, "strides", rank, 1);
  const Shape dilations = list_attribute(node, "dilations", rank, 1);
  const Shape pads = list_attribute(node, "pads", 2 * rank, 0);
  const std::string_view mode =
      node.attribute<std::string>("auto_pad").value_or("").empty()
          ? "NOTSET"
          : node.choice("auto_pad", {"NOTSET", "VALID", "SAME_UPPER", "SAME_LOWER"});
  if (mode != "NOTSET" && std::ranges::max(pads) > 0) fail("pads cannot be given with auto_pad={}", mode);

  ops::Window window;
  for (size_t d = 0; d < rank; ++d)
    window.push_back({sizes[d], strides[d], dilations[d], pads[d], pads[rank + d]});
  return {window, mode};
}

/// What Conv and ConvTranspose share.
struct Filters {
  std::vector<graph::ValueId> operands;
  Shape kernel;
  std::optional<ops::TensorType> bias;
};

Filters read_filters(NodeReader& node, graph::ValueId image, graph::ValueId weights,
                     std::optional<graph::ValueId> bias) {
  node.require_fixed(weights);
  Filters filters{{image, weights}, spatial_extents(node.shape(weights))};
  const Shape& kernel = filters.kernel;
  if (const Shape stated = node.attribute<Shape>("kernel_shape").value_or(kernel); stated != kernel) {
    fail("kernel_shape is {}, but the weights have {}", shape_text(stated), shape_text(kernel));
  }
  if (bias) {
    filters.operands.push_back(*bias);
    filters.bias = node.type(*bias);
  }
  return filters;
}

graph::ValueId import_conv(NodeReader& node) {
  return convolve(node, node.input(0), node.input(1), node.optional_input(2));
}

std::vector<ops::Spread> read_spreads(NodeReader& node, const Shape& kernel) {
  const Sizes image = spatial_sizes(node.type(node.input(0)));
  const size_t rank = image.size();
  checked_list("the image's extents", room_for(image), rank, 1);
  const auto [window, mode] = read_stated_window(node, rank, kernel);
  const Shape extra = list_attribute(node, "output_padding", rank, 0);
  std::optional<Shape> wanted = node.attribute<Shape>("output_shape");
  if (wanted) checked_list("output_shape", *wanted, rank, 1);

  std::vector<ops::Spread> spreads;
  for (size_t d = 0; d < rank; ++d) {
    const ops::Slide& slide = window[d];
    if (extra[d] >= std::max(slide.stride, slide.dilation))
      fail("output_padding {} must be below the stride or the dilation", extra[d]);
    const Expr whole = simplify((image[d] - 1) * slide.stride + slide.span() + extra[d]);
    ops::Spread spread{slide.stride, slide.dilation, room_for(slide.pad_before),
                       simplify(whole - slide.pad_before - slide.pad_after)};
    if (wanted || mode.starts_with("SAME")) {
      spread.extent = wanted ? (*wanted)[d] : simplify(image[d] * slide.stride);
      const std::optional<int64_t> spare = simplify(whole - spread.extent).as_integer();
      if (!spare) fail("output_shape needs an image of fixed size");
      // Without auto_pad, a result that is longer than the windows reach grows at its end alone.
      const int64_t total = mode.starts_with("SAME") ? *spare : std::max<int64_t>(*spare, 0);
      spread.crop = mode == "SAME_UPPER" ? floor_div(total, 2) : ceil_div(total, 2);
    }
    if (!node.decide(spread.extent >= 1 && image[d] >= 1))
      fail("the pads leave nothing of the result's {} cells", node.in_example(whole));
    spreads.push_back(spread);
  }
  return spreads;
}

graph::ValueId import_conv_transpose(NodeReader& node) {
  const auto [operands, kernel, bias] =
      read_filters(node, node.input(0), node.input(1), node.optional_input(2));
  const std::vector<ops::Spread> spreads = read_spreads(node, kernel);
  return node.compute(
      ops::transposed_convolution(node.type(operands[0]), node.type(operands[1]), bias, spreads,
                                  node.integer("group", 1), node.is_finite(operands[1])),
      operands, graph::Preference::ChannelsLast);
}

ops::Window pool_window(NodeReader& node, graph::ValueId image) {
  const Sizes extents = spatial_sizes(node.type(image));
  ops::Window window =
      read_window(node, extents, node.required<Shape>("kernel_shape"), node.flag("ceil_mode"));
  for (size_t d = 0; d < window.size(); ++d) {
    // ONNX Runtime rounds the number of steps toward zero, so a window larger than its image hangs over it.
    ops::Slide& slide = window[d];
    if (!slide.covers_all && node.decide(slide.span() > slide.pad_before + extents[d] + slide.pad_after))
      slide.round_up = true;
  }
  return window;
}

graph::ValueId import_max_pool(NodeReader& node) {
  const graph::ValueId x = node.input(0);
  const ops::Window window = pool_window(node, node.input(0));
  const bool counts_down_columns = node.flag("storage_order");
  if (node.wants_output(1)) {
    const Sizes sizes = node.sizes(x);
    Sizes strides;
    for (size_t d = 0; d < sizes.size(); ++d)
      strides.push_back(ops::product_of(
          counts_down_columns && d >= 2 ? ops::part(sizes, 2, d) : ops::part(sizes, d + 1, sizes.size())));
    node.set_output(1, node.compute(ops::max_pool_positions(node.type(x), window, strides), {x}));
  }
  return node.compute(ops::max_pool(node.type(x), window), {x}, graph::Preference::ChannelsLast);
}

graph::ValueId import_max_unpool(NodeReader& node) {
  std::vector<graph::ValueId> pooled{node.input(0), node.input(1)};
  agree_except_along(node, pooled, node.rank(pooled[0]));
  const ops::TensorType x = node.type(pooled[0]);
  if (node.shape(pooled[1]) != x.shape)
    fail("the indices have shape {}, not {}", shape_text(node.shape(pooled[1])), shape_text(x.shape));
  const ops::Window window =
      read_stated_window(node, spatial_extents(x.shape).size(), node.required<Shape>("kernel_shape")).first;
  checked_list("the image's extents", spatial_extents(x.shape), window.size(), 1);
  Sizes sizes = x.sizes();
  for (size_t d = 0; d < window.size(); ++d) {
    const ops::Slide& slide = window[d];
    sizes[d + 2] =
        simplify((sizes[d + 2] - 1) * slide.stride + slide.span() - slide.pad_before - slide.pad_after);
  }
  if (node.optional_input(2)) sizes = node.sizes_input(2);
  const Sizes flat{ops::product_of(x.sizes())};
  const std::vector<graph::ValueId> operands{
      node.filled(ops::TensorType::of(x.type, {ops::product_of(sizes)}), 0),
      reshape_open(node, pooled[1], flat), reshape_open(node, pooled[0], flat)};
  const std::vector<ops::TensorType> types = node.types(operands);
  return reshape_open(
      node, node.compute(ops::scatter_elements(types[0], types[1], types[2], 0, ops::Update::Last), operands),
      sizes);
}

/// The p-norm, given what sums the powers.
graph::ValueId norm(NodeReader& node, const std::function<graph::ValueId(graph::ValueId)>& sum) {
  const auto order = static_cast<double>(node.integer("p", 2));
  if (order < 1) fail("p must be positive, not {}", order);
  ops::check_float(node.type(node.input(0)));
  const graph::ValueId powers = node.map(node.input(0), [&](const Expr& x) {
    return ops::power(Expr::make(Op::Abs, {x}), ops::like(x, order));
  });
  return node.map(sum(powers), [&](const Expr& x) {
    return order == 2 ? Expr::make(Op::Sqrt, {x}) : ops::power(x, ops::like(x, 1 / order));
  });
}

graph::ValueId import_lp_pool(NodeReader& node) {
  return norm(node, [&](graph::ValueId x) {
    return node.compute(ops::sum_pool(node.type(x), pool_window(node, node.input(0))), {x},
                        graph::Preference::ChannelsLast);
  });
}

graph::ValueId import_global_lp_pool(NodeReader& node) {
  return norm(node, [&](graph::ValueId x) { return over_image(node, x, ops::Statistic::Sum); });
}

graph::ValueId import_local_response(NodeReader& node) {
  const graph::ValueId x = node.input(0);
  const Shape shape = node.shape(x);
  if (shape.size() < 2) fail("the shape {} has no channels", shape_text(shape));
  const int64_t size = checked_list("size", {node.required<int64_t>("size")}, 1, 1).front();
  // The channels are one more spatial dimension, along which a window slides.
  ops::Window window(shape.size() - 1);
  window.front() = {.size = size, .pad_before = (size - 1) / 2, .pad_after = size / 2};
  const graph::ValueId squares = node.reshape(
      node.binary(Op::Mul, x, x), ops::joined({shape.front(), 1}, ops::part(shape, 1, shape.size())));
  const graph::ValueId sums =
      node.reshape(node.compute(ops::sum_pool(node.type(squares), window), {squares}), shape);
  const double alpha = node.real("alpha", 1e-4F) / static_cast<double>(size);
  const double beta = node.real("beta", 0.75F);
  const double bias = node.real("bias", 1);
  return node.elementwise({x, sums}, [&](const Elements& e) {
    return e[0] / Expr::make(Op::Pow,
                             {ops::like(e[1], bias) + ops::like(e[1], alpha) * e[1], ops::like(e[1], beta)});
  });
}

/// Whether `count_include_pad` also counts the cells of a window that hang over the padding.
bool counts_overhang(NodeReader& node, const ops::Window& window) {
  // Only a window larger than its image hangs over. ONNX Runtime counts all of it in the older opsets.
  if (!node.flag("ceil_mode")) return node.opset() < 19;
  // ONNX counts the cells that `ceil_mode` hangs over an image with no `pads`; ONNX Runtime and PyTorch do
  // not. Scripts rely on the latter, except for dilated windows, which PyTorch lacks.
  return !node.attribute<Shape>("pads") &&
         std::ranges::any_of(window, [](const ops::Slide& slide) { return slide.dilation > 1; });
}

graph::ValueId import_average_pool(NodeReader& node) { return average_pool(node, node.input(0)); }

Import global_pool(ops::Statistic statistic) {
  return [statistic](NodeReader& node) { return over_image(node, node.input(0), statistic); };
}

}  // namespace

ops::Window read_window(NodeReader& node, const Sizes& extents, const Shape& kernel, bool round_up) {
  auto [window, mode] = read_stated_window(node, extents.size(), kernel);
  for (size_t d = 0; d < window.size(); ++d) {
    ops::Slide& slide = window[d];
    // With auto_pad, the specification's formulas give one size whichever way they round.
    slide.round_up = round_up && mode == "NOTSET";
    if (!mode.starts_with("SAME")) continue;
    const Expr total = simplify(maximum(slide.span() - 1 - (extents[d] - 1) % slide.stride, 0));
    slide.pad_before = mode == "SAME_UPPER" ? simplify(total / 2) : ops::parts_of(total, 2);
    slide.pad_after = mode == "SAME_UPPER" ? ops::parts_of(total, 2) : simplify(total / 2);
    slide.covers_all = is_open(extents[d]);
  }
  return window;
}

graph::ValueId over_image(NodeReader& node, graph::ValueId x, ops::Statistic statistic) {
  return node.reduce(x, statistic, ops::dimensions(2, 2 + spatial_extents(node.shape(x)).size()));
}

graph::ValueId average_pool(NodeReader& node, graph::ValueId x) {
  const bool counts_padding = node.flag("count_include_pad");
  ops::Window window = pool_window(node, x);
  if (counts_padding && counts_overhang(node, window)) {
    const Sizes extents = spatial_sizes(node.type(x));
    for (size_t d = 0; d < std::min(window.size(), extents.size()); ++d) {
      ops::Slide& slide = window[d];
      const Expr overhang = simplify(slide.reach(extents[d]) - slide.pad_before - extents[d]);
      if (slide.round_up && node.decide(overhang > slide.pad_after)) slide.pad_after = overhang;
    }
  }
  return node.compute(ops::average_pool(node.type(x), window, counts_padding), {x},
                      graph::Preference::ChannelsLast);
}

graph::ValueId convolve(NodeReader& node, graph::ValueId image, graph::ValueId weights,
                        std::optional<graph::ValueId> bias) {
  const Filters filters = read_filters(node, image, weights, bias);
  const Sizes extents = spatial_sizes(node.type(image));
  const ops::Window window = read_window(node, extents, filters.kernel, false);
  for (size_t d = 0; d < window.size(); ++d) {
    if (!node.decide(window[d].positions(extents[d]) >= 1)) fail("the window does not fit the image");
  }
  return node.compute(
      ops::convolution(node.type(image), node.type(weights), filters.bias, window, node.integer("group", 1)),
      filters.operands, graph::Preference::ChannelsLast);
}

std::vector<Operator> window_operators() {
  return {
      {"AveragePool", 1, import_average_pool},
      {"Conv", 1, import_conv},
      {"ConvTranspose", 1, import_conv_transpose},
      {"GlobalAveragePool", 1, global_pool(ops::Statistic::Mean)},
      {"GlobalLpPool", 1, import_global_lp_pool},
      {"GlobalMaxPool", 1, global_pool(ops::Statistic::Maximum)},
      {"LpPool", 1, import_lp_pool},
      {"LRN", 1, import_local_response},
      {"MaxPool", 1, import_max_pool},
      {"MaxUnpool", 9, import_max_unpool, {2}},
  };
}

}  // namespace lw::importer
