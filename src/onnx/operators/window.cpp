#include "ops/window.h"

#include <algorithm>
#include <limits>

#include "base/arithmetic.h"
#include "onnx/node_reader.h"
#include "ops/reduce.h"
#include "ops/transposed_convolution.h"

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
  const std::string_view mode = node.choice("auto_pad", {"NOTSET", "VALID", "SAME_UPPER", "SAME_LOWER"});
  if (mode != "NOTSET" && std::ranges::max(pads) > 0) fail("pads cannot be given with auto_pad={}", mode);

  ops::Window window;
  for (size_t d = 0; d < rank; ++d)
    window.push_back({sizes[d], strides[d], dilations[d], pads[d], pads[rank + d]});
  return {window, mode};
}

ops::Window read_window(NodeReader& node, const Shape& kernel, bool round_up) {
  const Shape extents = spatial_extents(node.shape(node.input(0)));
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
  std::vector<ValueId> operands;
  Shape kernel;
  std::optional<TensorType> bias;
};

Filters read_filters(NodeReader& node) {
  Filters filters{{node.input(0), node.input(1)}, spatial_extents(node.shape(node.input(1)))};
  const Shape& kernel = filters.kernel;
  if (const Shape stated = node.attribute<Shape>("kernel_shape").value_or(kernel); stated != kernel) {
    fail("kernel_shape is {}, but the weights have {}", shape_text(stated), shape_text(kernel));
  }
  if (const std::optional<ValueId> given = node.optional_input(2)) {
    filters.operands.push_back(*given);
    filters.bias = node.type(*given);
  }
  return filters;
}

ValueId import_conv(NodeReader& node) {
  const auto [operands, kernel, bias] = read_filters(node);
  const ops::Window window = read_window(node, kernel, false);
  return node.compute(ops::convolution(node.type(operands[0]), node.type(operands[1]), bias, window,
                                       node.integer("group", 1)),
                      operands, Preference::ChannelsLast);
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

ValueId import_conv_transpose(NodeReader& node) {
  const auto [operands, kernel, bias] = read_filters(node);
  const std::vector<ops::Spread> spreads = read_spreads(node, kernel);
  return node.compute(ops::transposed_convolution(node.type(operands[0]), node.type(operands[1]), bias,
                                                  spreads, node.integer("group", 1)),
                      operands, Preference::ChannelsLast);
}

ops::Window pool_window(NodeReader& node) {
  return read_window(node, node.required<Shape>("kernel_shape"), node.flag("ceil_mode"));
}

ValueId import_max_pool(NodeReader& node) {
  // It orders only the second output, which is refused.
  node.has_no_effect("storage_order");
  const ValueId x = node.input(0);
  return node.compute(ops::max_pool(node.type(x), pool_window(node)), {x}, Preference::ChannelsLast);
}

ValueId import_average_pool(NodeReader& node) {
  const ValueId x = node.input(0);
  return node.compute(ops::average_pool(node.type(x), pool_window(node), node.flag("count_include_pad")), {x},
                      Preference::ChannelsLast);
}

Import global_pool(ops::Statistic statistic) {
  return [statistic](NodeReader& node) {
    const ValueId x = node.input(0);
    const Dimensions spatial = dimensions(2, 2 + spatial_extents(node.shape(x)).size());
    return node.compute(ops::reduce(node.type(x), statistic, spatial, true), {x});
  };
}

}  // namespace

std::vector<Operator> window_operators() {
  return {
      {"AveragePool", 1, import_average_pool},
      {"Conv", 1, import_conv},
      {"ConvTranspose", 1, import_conv_transpose},
      {"GlobalAveragePool", 1, global_pool(ops::Statistic::Mean)},
      {"GlobalMaxPool", 1, global_pool(ops::Statistic::Maximum)},
      {"MaxPool", 1, import_max_pool},
  };
}

}  // namespace lw::importer
