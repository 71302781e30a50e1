#include "frontend/onnx/matching_sizes.h"
#include "frontend/onnx/open_views.h"
#include "frontend/onnx/operators/window.h"
#include "frontend/ops/regions.h"

namespace lw::importer {
namespace {

ops::RoiPooling read_roi_pooling(NodeReader& node, graph::ValueId regions) {
  const ops::RoiPooling how{
      .bins = {node.integer("output_height", 1), node.integer("output_width", 1)},
      .samples = node.integer("sampling_ratio", 0),
      .scale = node.real("spatial_scale", 1),
      .is_half_pixel = node.opset() >= 16 && node.choice("coordinate_transformation_mode",
                                                         {"half_pixel", "output_half_pixel"}) == "half_pixel",
      .takes_largest = node.choice("mode", {"avg", "max"}) == "max"};
  if (how.bins[0] < 1 || how.bins[1] < 1 || how.samples < 0)
    fail("the output's size must be positive, and sampling_ratio not negative");
  if (node.rank(regions) != 2 || node.sizes(regions)[1] != 4)
    fail("the regions have shape {}, not [count, 4]", shape_text(node.shape(regions)));
  ops::check_float(node.type(regions));
  return how;
}

graph::ValueId import_roi_samples(NodeReader& node) {
  const graph::ValueId regions = node.input(0);
  return node.compute(ops::most_roi_samples(node.type(regions), read_roi_pooling(node, regions)), {regions});
}

/// Where the samples follow the size of a region, `expand_nodes` has added the most of them as input 3.
graph::ValueId import_roi_align(NodeReader& node) {
  const graph::ValueId image = node.input(0);
  graph::ValueId regions = node.input(1);
  graph::ValueId images = node.input(2);
  const ops::RoiPooling how = read_roi_pooling(node, regions);
  if (node.rank(image) != 4 || node.rank(images) != 1)
    fail("it needs images of 4 dimensions, and a list of their indices");
  agree(node, {{&regions, 0}, {&images, 0}});
  if (node.sizes(images)[0] != node.sizes(regions)[0]) fail("each region needs the index of its image");
  const Sizes most = how.samples > 0 ? Sizes(2, how.samples) : node.sizes_input(3);
  return node.compute(ops::roi_align(node.type(image), node.type(regions), node.type(images), most, how),
                      {image, regions, images}, graph::Preference::ChannelsLast);
}

/// Refuses offsets or a mask that do not have these sizes.
graph::ValueId with_sizes(NodeReader& node, size_t position, const Sizes& sizes) {
  const graph::ValueId given = node.input(position);
  bool fits = node.rank(given) == sizes.size();
  for (size_t d = 0; fits && d < sizes.size(); ++d) fits = node.decide(equal(node.sizes(given)[d], sizes[d]));
  if (!fits)
    fail("input {} has shape {}, not {}", position, shape_text(node.shape(given)),
         shape_text(room_for(sizes)));
  return reshape_open(node, given, sizes);
}

graph::ValueId import_deformable_convolution(NodeReader& node) {
  const graph::ValueId weights = node.input(1);
  node.require_fixed(weights);
  const ops::TensorType image = node.type(node.input(0));
  const Shape filters = node.shape(weights);
  const size_t rank = image.shape.size();
  const int64_t groups = node.integer("group", 1);
  const int64_t offset_groups = node.integer("offset_group", 1);
  if (rank < 3 || filters.size() != rank || groups < 1 || offset_groups < 1 || filters[0] % groups != 0 ||
      image.size(1) != element_count({filters[1], groups}) || image.shape[1] % offset_groups != 0 ||
      element_count(filters) == 0)
    fail("weights of shape {} do not fit an image of shape {}", shape_text(filters), shape_text(image.shape));
  const Shape kernel = ops::part(filters, 2, rank);
  if (node.attribute<Shape>("kernel_shape").value_or(kernel) != kernel)
    fail("kernel_shape is not that of the weights");
  const ops::Window window = read_window(node, ops::part(image.sizes(), 2, rank), kernel, false);
  Sizes positions;
  for (size_t d = 2; d < rank; ++d) positions.push_back(window[d - 2].positions(image.size(d)));

  const int64_t taps = element_count(kernel);
  std::vector<graph::ValueId> operands{
      node.input(0),
      with_sizes(node, 2,
                 ops::joined({image.size(0), offset_groups * taps * std::ssize(window)}, positions))};
  std::optional<ops::TensorType> mask;
  if (node.optional_input(4))
    mask = node.type(operands.emplace_back(
        with_sizes(node, 4, ops::joined({image.size(0), offset_groups * taps}, positions))));
  const graph::ValueId cells =
      node.compute(ops::deformed_cells(image, node.type(operands[1]), mask, window, offset_groups), operands,
                   graph::Preference::RowMajor);

  // The groups are a batch of matrix products, whose rows are the positions along the last dimension.
  const Shape pixels = ops::joined({image.shape[0]}, room_for(positions));
  ops::Dimensions swapped = ops::dimensions(0, rank + 1);
  std::swap(swapped[rank - 2], swapped[rank - 1]);
  const graph::ValueId rows =
      node.transpose(node.reshape(cells, ops::joined(pixels, {groups, filters[1] * taps})), swapped);
  const graph::ValueId columns =
      node.transpose(node.reshape(weights, {groups, filters[0] / groups, filters[1] * taps}), {0, 2, 1});
  graph::ValueId result =
      node.reshape(node.transpose(node.matmul(rows, columns), swapped), ops::joined(pixels, {filters[0]}));
  if (node.optional_input(3)) result = node.binary(Op::Add, result, with_sizes(node, 3, {filters[0]}));
  return node.transpose(result, ops::joined({0, rank - 1}, ops::dimensions(1, rank - 1)));
}

graph::ValueId import_columns_to_image(NodeReader& node) {
  const graph::ValueId columns = node.input(0);
  const Sizes cells = node.sizes_input(1);
  if (node.rank(columns) != 3 || cells.empty() || is_open(node.sizes(columns)[1]))
    fail("the input must be [batch, channels * cells of a block, blocks]");
  element_count(room_for(cells));
  const ops::Window window = read_window(node, cells, node.integers_input(2), false);
  Sizes positions;
  for (size_t d = 0; d < cells.size(); ++d) positions.push_back(window[d].positions(cells[d]));
  if (!node.decide(equal(ops::product_of(positions), node.sizes(columns)[2])))
    fail("the image has {} blocks, not {}", node.in_example(ops::product_of(positions)),
         node.in_example(node.sizes(columns)[2]));
  return node.compute(ops::fold_windows(node.type(columns), cells, window), {columns},
                      graph::Preference::RowMajor);
}

}  // namespace

std::vector<Operator> region_operators() {
  return {
      {"Col2Im", 18, import_columns_to_image, {1, 2}},
      {"DeformConv", 19, import_deformable_convolution},
      {"RoiAlign", 10, import_roi_align, {3}},
      {kRoiSamples, kNever, import_roi_samples},
  };
}

}  // namespace lw::importer
