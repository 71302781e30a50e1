#include "frontend/ops/block_quantization.h"
#include <bit>
#include <utility>
#include "frontend/onnx/node_reader.h"
#include "frontend/ops/rearrange.h"
#include "support/base/arithmetic.h"

namespace lw::importer {
namespace {

int64_t read_bits(NodeReader& node) {
  const int64_t bits = node.integer("bits", 4);
  if (bits != 2 && bits != 4 && bits != 8) fail("weights of {} bits are not supported", bits);
  return bits;
}

int64_t read_block_size(NodeReader& node) {
  const int64_t block = node.integer("block_size", 128);
  if (block < 16 || block > kMaxElements || !std::has_single_bit(static_cast<std::uint64_t>(block)))
    fail("block_size must be a power of two and at least 16, not {}", block);
  return block;
}

/// Some exporters flatten these inputs.
graph::ValueId shaped_input(NodeReader& node, size_t position, const Shape& shape) {
  const graph::ValueId given = node.input(position);
  if (element_count(node.shape(given)) != element_count(shape))
    fail("input {} has the shape {}, not {}", position, shape_text(node.shape(given)), shape_text(shape));
  return node.reshape(given, shape);
}

/// Zero points that share bytes as the weights do. Each row starts a new byte.
graph::ValueId packed_zero_points(NodeReader& node, size_t position, Shape shape, int64_t bits) {
  const int64_t count = std::exchange(shape.back(), ceil_div(shape.back() * bits, int64_t{8}));
  const graph::ValueId bytes = shaped_input(node, position, shape);
  return bits == 8 ? bytes : node.compute(ops::unpack_fields(node.type(bytes), bits, count), {bytes});
}

/// From [..., depth] to [..., blocks, block], with zeros after the end.
graph::ValueId in_blocks(NodeReader& node, graph::ValueId x, int64_t depth, int64_t block) {
  ops::check_float(node.type(x));
  if (node.rank(x) == 0 || !node.decide(equal(node.sizes(x).back(), depth)))
    fail("cannot multiply {} by a matrix of {} rows", shape_text(node.shape(x)), depth);
  if (is_open(node.sizes(x).back())) fail("the depth must have a fixed size");
  const size_t last = node.rank(x) - 1;
  const int64_t blocks = ceil_div(depth, block);
  if (const int64_t missing = (blocks * block) - depth; missing > 0) {
    const graph::ValueId zero = node.filled({node.type(x).type, {}}, 0);
    const Sizes none(last + 1, 0);
    x = node.compute(ops::pad(node.type(x), node.type(zero), none, ops::replaced(none, last, missing)),
                     {x, zero});
  }
  return node.reshape(x, ops::joined(ops::part(node.shape(x), 0, last), {blocks, block}));
}

/// `weights` are the bytes, the scales and the zero points.
ops::BlockWeights described(NodeReader& node, const std::vector<graph::ValueId>& weights, int64_t bits) {
  return {node.type(weights[0]), node.type(weights[1]), node.type(weights[2]), bits};
}

graph::ValueId multiply_in_floats(NodeReader& node, graph::ValueId x,
                                  const std::vector<graph::ValueId>& weights, int64_t bits) {
  return node.compute(ops::multiply_by_blocks(node.type(x), described(node, weights, bits)),
                      ops::joined({x}, weights), graph::Preference::RowMajor);
}

graph::ValueId multiply_in_integers(NodeReader& node, graph::ValueId x, std::vector<graph::ValueId> weights,
                                    int64_t bits) {
  // One large element coarsens all others of its block. A single row waits for memory, so it can afford short
  // blocks.
  const int64_t shortest = std::max<int64_t>(8, 32 / bits);
  const Shape rows = ops::part(node.shape(x), 0, node.rank(x) - 2);
  if (element_count(rows) == 1)
    x = node.reshape(x, ops::joined(rows, {element_count(node.shape(x)) / shortest, shortest}));
  const graph::ValueId steps = node.compute_once(ops::block_steps(node.type(x)), {x});
  const graph::ValueId integers = node.compute_once(ops::round_blocks(node.type(x), 8 / bits), {x, steps});
  node.name_step(integers, "rounded");
  const graph::ValueId means = node.compute_once(ops::block_means(node.type(integers)), {integers});
  const Shape shape = node.shape(weights[0]);
  weights[0] = node.reshape(weights[0], {shape[0], shape[1], shape[2] / 4, 4});
  return node.compute(ops::multiply_rounded_by_blocks(node.type(integers), described(node, weights, bits)),
                      ops::joined({integers, steps, means}, weights), graph::Preference::RowMajor);
}

graph::ValueId import_matmul_n_bits(NodeReader& node) {
  constexpr int64_t kAllowsIntegers = 4;
  const int64_t bits = read_bits(node);
  const int64_t block = read_block_size(node);
  const auto depth = node.required<int64_t>("K");
  const auto columns = node.required<int64_t>("N");
  if (node.flag("weight_prepacked")) fail("weights that are packed for one device are not supported");
  if (depth < 1 || depth > kMaxElements) fail("K cannot be {}", depth);
  const Shape blocks{columns, ceil_div(depth, block)};
  std::vector<graph::ValueId> weights{shaped_input(node, 1, ops::joined(blocks, {block * bits / 8})),
                                      shaped_input(node, 2, blocks)};
  if (node.type(weights[0]).type != DType::U8) fail("the weights must be bytes");
  if (const std::optional<graph::ValueId> zero_points = node.optional_input(3)) {
    weights.push_back(node.type(*zero_points).type == DType::U8 ? packed_zero_points(node, 3, blocks, bits)
                                                                : shaped_input(node, 3, blocks));
  } else {
    weights.push_back(node.filled({DType::U8, {}}, 1 << (bits - 1)));
  }

  const graph::ValueId x = in_blocks(node, node.input(0), depth, block);
  const bool may_round =
      node.integer("accuracy_level", 0) == kAllowsIntegers && node.type(x).type == DType::F32;
  const graph::ValueId product =
      may_round ? multiply_in_integers(node, x, weights, bits) : multiply_in_floats(node, x, weights, bits);
  const std::optional<graph::ValueId> bias = node.optional_input(5);
  return bias ? node.binary(Op::Add, product, *bias) : product;
}

/// The inputs are those of a MatMul, with the three of a DequantizeLinear in the place of the second.
graph::ValueId import_matmul_of_blocks(NodeReader& node) {
  const graph::ValueId integers = node.transpose(node.input(1), {1, 0});
  const DType type = node.type(integers).type;
  const int64_t bits = bits_of(type);
  const auto block = node.required<int64_t>("block_size");
  const Shape shape = node.shape(integers);
  const Shape blocks{ceil_div(shape[1], block), shape[0]};
  const auto parameter = [&](size_t position) {
    return node.transpose(shaped_input(node, position, blocks), {1, 0});
  };

  graph::ValueId padded = integers;
  if (const int64_t missing = (blocks[0] * block) - shape[1]; missing > 0) {
    const graph::ValueId zero = node.filled({type, {}}, 0);
    padded =
        node.compute(ops::pad(node.type(integers), node.type(zero), {0, 0}, {0, missing}), {integers, zero});
  }
  const graph::ValueId bytes = node.compute(ops::pack_fields(node.type(padded), bits), {padded});
  const graph::ValueId zero_points =
      node.map(node.optional_input(3) ? parameter(3) : node.filled({type, {}}, 0), [&](const Expr& zero) {
        return Expr::cast(DType::U8,
                          Expr::cast(DType::I32, zero) - constant(DType::I32, Scalar::lowest(type).real()));
      });
  return multiply_in_floats(
      node, in_blocks(node, node.input(0), shape[1], block),
      {node.reshape(bytes, {shape[0], blocks[0], block * bits / 8}), parameter(2), zero_points}, bits);
}

graph::ValueId import_gather_from_blocks(NodeReader& node) {
  const graph::ValueId data = node.input(0);
  const DType type = node.type(data).type;
  if (type != DType::U8 && bits_of(type) != 4) fail("data of {} are not supported", name_of(type));
  node.require_fixed(data);
  const int64_t bits = read_bits(node);
  // Integers of 4 bits already have a byte each.
  const ops::BlockGather how{dimension_of(node.integer("gather_axis", 0), node.rank(data)),
                             dimension_of(node.integer("quantize_axis", 1), node.rank(data)),
                             read_block_size(node), type == DType::U8 ? bits : 8};
  std::vector<graph::ValueId> operands{data, node.input(1), node.input(2)};
  if (!node.optional_input(3)) {
    operands.push_back(node.filled({type, {}}, type == DType::U8 ? 1 << (bits - 1) : 0));
  } else {
    operands.push_back(type == DType::U8 && node.rank(operands[2]) > 0
                           ? packed_zero_points(node, 3, node.shape(operands[2]), bits)
                           : node.input(3));
  }
  return node.compute(ops::gather_from_blocks(node.types(operands), how), operands,
                      graph::Preference::RowMajor);
}

}  // namespace

std::vector<Operator> block_quantization_operators() {
  return {{kMatMulOfBlocks, kNever, import_matmul_of_blocks},
          {"com.microsoft.GatherBlockQuantized", 0, import_gather_from_blocks},
          {"com.microsoft.MatMulNBits", 0, import_matmul_n_bits}};
}

}  // namespace lw::importer
