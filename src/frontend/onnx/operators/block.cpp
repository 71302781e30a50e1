#include "compiler/ir/simplify.h"
#include "frontend/onnx/node_reader.h"
#include "frontend/onnx/open_views.h"
#include "frontend/ops/rearrange.h"

// Operators that move whole blocks  of a tensor.

namespace lw::importer {
namespace {

struct Blocks {
  Sizes image;
  int64_t side;
  /// Whether a block's cells lie further apart among the channels than the channels do.
  bool cells_first;
};

Blocks read_blocks(NodeReader& node) {
  const Blocks blocks{node.sizes(node.input(0)), node.required<int64_t>("blocksize"),
                      node.choice("mode", {"DCR", "CRD"}) == "DCR"};
  if (blocks.image.size() != 4 || blocks.side < 1)
    fail("an image of shape {} has no blocks of {}", shape_text(room_for(blocks.image)), blocks.side);
  return blocks;
}

graph::ValueId import_depth_to_space(NodeReader& node) {
  const auto [image, side, cells_first] = read_blocks(node);
  const Expr channels = simplify(image[1] / element_count({side, side}));
  const Sizes depth = cells_first ? Sizes{side, side, channels} : Sizes{channels, side, side};
  const graph::ValueId apart =
      reshape_open(node, node.input(0), ops::joined(ops::joined({image[0]}, depth), {image[2], image[3]}));
  const graph::ValueId moved = node.transpose(
      apart, cells_first ? ops::Dimensions{0, 3, 4, 1, 5, 2} : ops::Dimensions{0, 1, 4, 2, 5, 3});
  return reshape_open(node, moved, {image[0], channels, image[2] * side, image[3] * side});
}

graph::ValueId import_space_to_depth(NodeReader& node) {
  const auto [image, side, cells_first] = read_blocks(node);
  const graph::ValueId apart =
      reshape_open(node, node.input(0), {image[0], image[1], image[2] / side, side, image[3] / side, side});
  const graph::ValueId moved = node.transpose(
      apart, cells_first ? ops::Dimensions{0, 3, 5, 1, 2, 4} : ops::Dimensions{0, 1, 3, 5, 2, 4});
  return reshape_open(node, moved, {image[0], image[1] * side * side, image[2] / side, image[3] / side});
}

graph::ValueId import_center_crop_pad(NodeReader& node) {
  graph::ValueId x = node.input(0);
  const size_t rank = node.rank(x);
  const std::optional<Shape> named = node.attribute<Shape>("axes");
  const std::vector<size_t> axes = named ? dimensions_of(*named, rank) : ops::dimensions(0, rank);
  const Sizes wanted = node.sizes_input(1);
  if (wanted.size() != axes.size()) fail("{} axes need as many sizes, not {}", axes.size(), wanted.size());
  element_count(room_for(wanted));

  Sizes before(rank, 0);
  Sizes after(rank, 0);
  for (size_t i = 0; i < axes.size(); ++i) {
    const Expr spare = node.type(x).size(axes[i]) - wanted[i];
    if (node.decide(spare >= 0)) {
      x = node.slice(x, axes[i], spare / 2, wanted[i]);
      continue;
    }
    before[axes[i]] = simplify(-spare / 2);
    after[axes[i]] = simplify(-spare - before[axes[i]]);
  }
  const graph::ValueId zero = node.filled({node.type(x).type, {}}, 0);
  return node.compute(ops::pad(node.type(x), node.type(zero), before, after), {x, zero});
}

graph::ValueId import_reverse_sequence(NodeReader& node) {
  const graph::ValueId x = node.input(0);
  const graph::ValueId lengths = node.input(1);
  const std::vector<size_t> axes =
      dimensions_of({node.integer("batch_axis", 1), node.integer("time_axis", 0)}, node.rank(x));
  return node.compute(ops::reverse_prefixes(node.type(x), node.type(lengths), axes[0], axes[1]),
                      {x, lengths});
}

}  // namespace

std::vector<Operator> block_operators() {
  return {
      {"CenterCropPad", 18, import_center_crop_pad, {1}},
      {"DepthToSpace", 1, import_depth_to_space},
      {"ReverseSequence", 10, import_reverse_sequence},
      {"SpaceToDepth", 1, import_space_to_depth},
  };
}

}  // namespace lw::importer
