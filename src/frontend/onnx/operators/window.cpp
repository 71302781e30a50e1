#include "frontend/onnx/operators/window.h"

#include <algorithm>
#include <limits>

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
std::pair<ops::Window, std::string_view> read_stated_window(NodeReader& node, const Shape& kernel) {
  const size_t rank = spatial_extents(node.shape(node.input(0))).size();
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

ops::Window read_window(NodeReader& node, const Shape& extents, const Shape& kernel, bool round_up) {
  auto [window, mode] = read_stated_window(node, kernel);
  for (size_t d = 0; d < window.size(); ++d) {
    ops::Slide& slide = window[d];
    // With auto_pad, the specification's formulas give one size whichever way they round.
    slide.round_up = round_up && mode == "NOTSET";
    if (mode.starts_with("SAME")) {
      const int64_t reach = ((ceil_div(extents[d], slide.stride) - 1) * slide.stride) + slide.span();
      const int64_t total = std::max<int64_t>(reach - extents[d], 0);
      slide.pad_before = mode == "SAME_UPPER" ? total / 2 : ceil_div(total, 2);
      slide.pad_after = total - slide.pad_before;
    }
  }
  return window;
}

/// What Conv and ConvTranspose share.
struct Filters {
  std::vector<graph::ValueId> operands;
  Shape kernel;
  std::optional<ops::TensorType> bias;
};

Filters read_filters(NodeReader& node, graph::ValueId image, graph::ValueId weights,
                     std::optional<graph::ValueId> bias) {
  node.require_fixed(image);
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
  const Shape image = spatial_extents(node.shape(node.input(0)));
  const size_t rank = image.size();
  checked_list("the image's extents", image, rank, 1);
  const auto [window, mode] = read_stated_window(node, kernel);
  const Shape extra = list_attribute(node, "output_padding", rank, 0);
  std::optional<Shape> wanted = node.attribute<Shape>("output_shape");
  if (wanted) checked_list("output_shape", *wanted, rank, 1);

  std::vector<ops::Spread> spreads;
  for (size_t d = 0; d < rank; ++d) {
    const ops::Slide& slide = window[d];
    if (extra[d] >= std::max(slide.stride, slide.dilation))
      fail("output_padding {} must be below the stride or the dilation", extra[d]);
    const int64_t whole = ((image[d] - 1) * slide.stride) + slide.span() + extra[d];
    ops::Spread spread{slide.stride, slide.dilation, slide.pad_before,
                       whole - slide.pad_before - slide.pad_after};
    if (wanted || mode.starts_with("SAME")) {
      spread.extent = wanted ? (*wanted)[d] : image[d] * slide.stride;
      // Without auto_pad, a result that is longer than the windows reach grows at its end alone.
      const int64_t total =
          mode.starts_with("SAME") ? whole - spread.extent : std::max<int64_t>(whole - spread.extent, 0);
      spread.crop = mode == "SAME_UPPER" ? floor_div(total, 2) : ceil_div(total, 2);
    }
    if (spread.extent < 1) fail("the pads leave nothing of the result's {} cells", whole);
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
  const Shape extents = spatial_extents(node.shape(image));
  ops::Window window =
      read_window(node, extents, node.required<Shape>("kernel_shape"), node.flag("ceil_mode"));
  for (size_t d = 0; d < window.size(); ++d) {
    // ONNX Runtime rounds the number of steps toward zero, so a window larger than its image hangs over it.
    ops::Slide& slide = window[d];
    if (slide.span() > slide.pad_before + extents[d] + slide.pad_after) slide.round_up = true;
  }
  return window;
}

graph::ValueId import_max_pool(NodeReader& node) {
  const graph::ValueId x = node.input(0);
  const ops::Window window = pool_window(node, node.input(0));
  const bool counts_down_columns = node.flag("storage_order");
  if (node.wants_output(1)) {
    const Shape shape = node.shape(x);
    Shape strides = row_major_strides(shape);
    for (size_t d = 2; counts_down_columns && d < shape.size(); ++d)
      strides[d] = element_count(ops::part(shape, 2, d));
    node.set_output(1, node.compute(ops::max_pool_positions(node.type(x), window, strides), {x}));
  }
  return node.compute(ops::max_pool(node.type(x), window), {x}, graph::Preference::ChannelsLast);
}

graph::ValueId import_max_unpool(NodeReader& node) {
  const graph::ValueId x = node.input(0);
  const graph::ValueId indices = node.input(1);
  Shape shape = node.shape(x);
  if (node.shape(indices) != shape)
    fail("the indices have shape {}, not {}", shape_text(node.shape(indices)), shape_text(shape));
  const ops::Window window = read_stated_window(node, node.required<Shape>("kernel_shape")).first;
  checked_list("the image's extents", spatial_extents(shape), window.size(), 1);
  for (size_t d = 0; d < window.size(); ++d) {
    const ops::Slide& slide = window[d];
    shape[d + 2] = ((shape[d + 2] - 1) * slide.stride) + slide.span() - slide.pad_before - slide.pad_after;
  }
  if (node.optional_input(2)) shape = node.integers_input(2);
  const Shape flat{element_count(node.shape(x))};
  const std::vector<graph::ValueId> operands{node.filled({node.type(x).type, {element_count(shape)}}, 0),
                                             node.reshape(indices, flat), node.reshape(x, flat)};
  const std::vector<ops::TensorType> types = node.types(operands);
  return node.reshape(
      node.compute(ops::scatter_elements(types[0], types[1], types[2], 0, ops::Update::Last), operands),
      shape);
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

graph::ValueId over_image(NodeReader& node, graph::ValueId x, ops::Statistic statistic) {
  return node.reduce(x, statistic, ops::dimensions(2, 2 + spatial_extents(node.shape(x)).size()));
}

graph::ValueId average_pool(NodeReader& node, graph::ValueId x) {
  node.require_fixed(x);
  const bool counts_padding = node.flag("count_include_pad");
  ops::Window window = pool_window(node, x);
  if (counts_padding && counts_overhang(node, window)) {
    const Shape extents = spatial_extents(node.shape(x));
    for (size_t d = 0; d < std::min(window.size(), extents.size()); ++d) {
      ops::Slide& slide = window[d];
      const int64_t reach = ((slide.positions(extents[d]) - 1) * slide.stride) + slide.span();
      slide.pad_after = std::max(slide.pad_after, reach - slide.pad_before - extents[d]);
    }
  }
  return node.compute(ops::average_pool(node.type(x), window, counts_padding), {x},
                      graph::Preference::ChannelsLast);
}

graph::ValueId convolve(NodeReader& node, graph::ValueId image, graph::ValueId weights,
                        std::optional<graph::ValueId> bias) {
  const Filters filters = read_filters(node, image, weights, bias);
  const ops::Window window = read_window(node, spatial_extents(node.shape(image)), filters.kernel, false);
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
