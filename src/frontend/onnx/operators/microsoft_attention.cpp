#include <cmath>
#include <limits>
#include <utility>
#include "compiler/ir/simplify.h"
#include "frontend/onnx/node_reader.h"
#include "frontend/ops/normalize.h"

namespace lw::importer {
namespace {

/// Each is [batch, heads, positions, size].
struct Heads {
  graph::ValueId queries;
  graph::ValueId keys;
  graph::ValueId values;
};

/// From [batch, positions, heads * size].
graph::ValueId in_heads(NodeReader& node, graph::ValueId x) {
  const Shape shape = node.shape(x);
  const auto heads = node.required<int64_t>("num_heads");
  if (shape.size() != 3 || heads < 1 || shape[2] % heads != 0)
    fail("the shape {} does not hold {} heads", shape_text(shape), heads);
  return node.transpose(node.reshape(x, {shape[0], shape[1], heads, shape[2] / heads}), {0, 2, 1, 3});
}

/// Whether each query sees each key, so that it broadcasts to the scores. A mask has 1 for what is seen, or
/// else has where the keys end for each member of the batch, and perhaps then where they start.
graph::ValueId seen_keys(NodeReader& node, graph::ValueId mask, const Sizes& scores) {
  const Shape shape = node.shape(mask);
  if (shape.size() == 2 || shape.size() == 3) {
    const graph::ValueId spread =
        node.reshape(mask, {shape[0], 1, shape.size() == 3 ? shape[1] : 1, shape.back()});
    return node.map(spread, [](const Expr& x) { return x > ops::like(x, 0); });
  }
  const Expr& batch = scores[0];
  const bool has_ends = shape.size() == 1 && node.decide(equal(node.sizes(mask)[0], batch));
  if (!has_ends && (shape.size() != 1 || !node.decide(equal(node.sizes(mask)[0], batch * 2))))
    fail("a mask of shape {} is not supported", shape_text(shape));
  const auto limits = [&](const Expr& first) {
    const graph::ValueId part = has_ends ? mask : node.slice(mask, 0, first, batch);
    return node.cast(node.reshape(part, {node.shape(part)[0], 1, 1, 1}), DType::I64);
  };
  const graph::ValueId starts = has_ends ? node.filled({DType::I64, {}}, 0) : limits(batch);
  return node.elementwise({node.count_up(scores[3]), starts, limits(0)},
                          [](const Elements& x) { return x[0] >= x[1] && x[0] < x[2]; });
}

/// `past` keys come before the first query. The mask and the bias are the inputs at these positions.
graph::ValueId attend(NodeReader& node, const Heads& heads, const Expr& past, size_t mask_position,
                      size_t bias_position) {
  const Shape shape = node.shape(heads.queries);
  ops::check_float(node.type(heads.queries));
  if (is_open(node.sizes(heads.queries)[3])) fail("the heads must have a fixed size");
  const double stated = node.real("scale", 0);
  const double scale = stated == 0 ? 1 / std::sqrt(static_cast<float>(shape[3])) : stated;
  graph::ValueId scores = node.map(node.matmul(heads.queries, node.transpose(heads.keys, {0, 1, 3, 2})),
                                   [&](const Expr& x) { return x * ops::like(x, scale); });
  const Sizes sizes = node.sizes(scores);

  const double filter = node.real("mask_filter_value", -10000);
  if (const std::optional<graph::ValueId> bias = node.optional_input(bias_position))
    scores = node.binary(Op::Add, scores, *bias);
  if (const std::optional<graph::ValueId> mask = node.optional_input(mask_position)) {
    scores = node.elementwise({scores, seen_keys(node, *mask, sizes)}, [&](const Elements& x) {
      return x[0] + select(x[1], ops::like(x[0], 0), ops::like(x[0], filter));
    });
  }
  if (node.flag("unidirectional")) {
    // The last query sees every key, even where there are more new keys than queries.
    const bool has_more_keys = simplify(sizes[3] - sizes[2] - past).as_integer() != 0;
    scores = node.elementwise(
        {scores, node.count_up(sizes[2], 0, 2), node.count_up(sizes[3])}, [&](const Elements& x) {
          const Expr is_earlier = x[2] <= x[1] + past;
          return select(has_more_keys ? is_earlier || equal(x[1], sizes[2] - 1) : is_earlier, x[0],
                        ops::like(x[0], std::numeric_limits<float>::lowest()));
        });
  }
  const graph::ValueId weights = node.compute(ops::softmax(node.type(scores), {3}), {scores});
  const graph::ValueId result = node.transpose(node.matmul(weights, heads.values), {0, 2, 1, 3});
  const Shape apart = node.shape(result);
  return node.reshape(result, {apart[0], apart[1], apart[2] * apart[3]});
}

/// One of several tensors that lie side by side along a dimension, without that dimension.
graph::ValueId unpacked(NodeReader& node, graph::ValueId packed, size_t dimension, int64_t index) {
  Shape shape = node.shape(packed);
  if (shape.size() != 5 || node.sizes(packed)[dimension].as_integer().value_or(0) <= index)
    fail("a packed input cannot have the shape {}", shape_text(shape));
  shape.erase(shape.begin() + static_cast<std::ptrdiff_t>(dimension));
  return node.reshape(node.slice(packed, dimension, index, 1), shape);
}

graph::ValueId import_fused_attention(NodeReader& node) {
  if (node.flag("do_rotary") || node.flag("past_present_share_buffer"))
    fail("rotation and shared buffers are not supported");
  node.has_no_effect("rotary_embedding_dim");
  graph::ValueId all = node.matmul(node.input(0), node.input(1));
  if (const std::optional<graph::ValueId> bias = node.optional_input(2))
    all = node.binary(Op::Add, all, *bias);
  if (node.rank(all) != 3) fail("the input must be [batch, positions, width]");
  const int64_t columns = node.shape(all)[2];
  const Shape widths = node.attribute<Shape>("qkv_hidden_sizes").value_or(Shape(3, columns / 3));
  if (widths.size() != 3 || std::ranges::min(widths) < 1 || std::ranges::max(widths) > columns ||
      widths[0] + widths[1] + widths[2] != columns)
    fail("{} columns do not hold queries, keys and values of {}", columns, shape_text(widths));
  const auto part = [&](int64_t start, int64_t width) {
    return in_heads(node, node.slice(all, 2, start, width));
  };
  Heads heads{part(0, widths[0]), part(widths[0], widths[1]), part(widths[0] + widths[1], widths[2])};

  Expr earlier = 0;
  if (const std::optional<graph::ValueId> past = node.optional_input(4)) {
    heads.keys = node.concatenate({unpacked(node, *past, 0, 0), heads.keys}, 2);
    heads.values = node.concatenate({unpacked(node, *past, 0, 1), heads.values}, 2);
    earlier = node.sizes(*past)[3];
  }
  const auto packed = [&](graph::ValueId x) { return node.reshape(x, ops::joined({1}, node.shape(x))); };
  if (node.wants_output(1))
    node.set_output(1, node.concatenate({packed(heads.keys), packed(heads.values)}, 0));
  return attend(node, heads, earlier, 3, 5);
}

Heads read_heads(NodeReader& node) {
  const auto packed = [&](size_t position, int64_t index) {
    return node.transpose(unpacked(node, node.input(position), 3, index), {0, 2, 1, 3});
  };
  node.has_no_effect("num_heads");
  if (node.rank(node.input(0)) == 5) return {packed(0, 0), packed(0, 1), packed(0, 2)};

  int64_t used = 0;
  const auto biased = [&](size_t position) {
    graph::ValueId x = node.input(position);
    // Keys and values that come by heads have had their bias.
    if (node.rank(x) == 4) return x;
    if (const std::optional<graph::ValueId> bias = node.optional_input(3); bias && node.rank(x) == 3) {
      const int64_t width = node.shape(x)[2];
      if (node.rank(*bias) != 1 || node.shape(*bias)[0] < used + width)
        fail("a bias of shape {} is too short", shape_text(node.shape(*bias)));
      x = node.binary(Op::Add, x, node.slice(*bias, 0, std::exchange(used, used + width), width));
    }
    return in_heads(node, x);
  };
  if (node.rank(node.input(0)) != 3) fail("the queries must have 3 or 5 dimensions");
  if (node.rank(node.input(1)) == 5) return {in_heads(node, node.input(0)), packed(1, 0), packed(1, 1)};
  return {biased(0), biased(1), biased(2)};
}

graph::ValueId import_multi_head_attention(NodeReader& node) {
  Heads heads = read_heads(node);
  Expr earlier = 0;
  if (const std::optional<graph::ValueId> past = node.optional_input(6)) {
    if (node.rank(*past) != 4) fail("the past keys must have 4 dimensions");
    heads.keys = node.concatenate({*past, heads.keys}, 2);
    heads.values = node.concatenate({node.input(7), heads.values}, 2);
    earlier = node.sizes(*past)[2];
  }
  if (node.wants_output(1)) node.set_output(1, heads.keys);
  if (node.wants_output(2)) node.set_output(2, heads.values);
  return attend(node, heads, earlier, 4, 5);
}

}  // namespace

std::vector<Operator> microsoft_attention_operators() {
  return {{"com.microsoft.Attention", 0, import_fused_attention},
          {"com.microsoft.MultiHeadAttention", 0, import_multi_head_attention}};
}

}  // namespace lw::importer
