#include "frontend/onnx/operators/attention.h"

#include <algorithm>
#include <cmath>

#include "frontend/onnx/matching_sizes.h"
#include "frontend/onnx/node_reader.h"
#include "frontend/ops/attention.h"
#include "frontend/ops/attention_mask.h"
#include "frontend/ops/gather.h"
#include "frontend/ops/normalize.h"
#include "frontend/ops/rearrange.h"

namespace lw::importer {
namespace {

using ops::like;

/// From [batch, positions, heads * size] to [batch, positions, heads, size].
graph::ValueId split_heads(NodeReader& node, graph::ValueId x, std::string_view attribute) {
  const Shape shape = node.shape(x);
  const auto heads = node.required<int64_t>(attribute);
  if (heads < 1 || shape[2] % heads != 0) fail("a width of {} does not hold {} heads", shape[2], heads);
  return node.reshape(x, {shape[0], shape[1], heads, shape[2] / heads});
}

/// An input as [batch, heads, positions, size].
graph::ValueId by_heads(NodeReader& node, size_t position, std::string_view attribute) {
  const graph::ValueId x = node.input(position);
  if (node.rank(x) != node.rank(node.input(0)) || (node.rank(x) != 3 && node.rank(x) != 4))
    fail("queries, keys and values must all have 3 dimensions, or all 4");
  if (node.rank(x) == 3) return node.transpose(split_heads(node, x, attribute), {0, 2, 1, 3});
  if (const int64_t heads = node.shape(x)[1]; node.integer(attribute, heads) != heads)
    fail("{} is not the {} of input {}", attribute, heads, position);
  return x;
}

/// The keys or the values, after the earlier ones in input `past`; they are output `position` too.
graph::ValueId with_past(NodeReader& node, size_t position, size_t past) {
  graph::ValueId all = by_heads(node, position, "kv_num_heads");
  if (const std::optional<graph::ValueId> earlier = node.optional_input(past)) {
    if (node.rank(*earlier) != 4) fail("input {} must have 4 dimensions", past);
    all = node.concatenate({*earlier, all}, 2);
  }
  if (node.wants_output(position)) node.set_output(position, all);
  return all;
}

std::optional<int64_t> window_size(NodeReader& node, std::string_view name) {
  const int64_t size = node.integer(name, -1);
  if (size < -1) fail("{} cannot be {}", name, size);
  return size < 0 ? std::nullopt : std::optional(size);
}

void check_mask(const ops::TensorType& mask, const ops::TensorType& scores) {
  const size_t rank = mask.shape.size();
  bool fits = rank >= 1 && rank <= scores.shape.size();
  for (size_t d = 0; fits && d < rank; ++d) {
    const Expr own = mask.size(d);
    const Expr wanted = scores.size(d + scores.shape.size() - rank);
    const bool is_shorter = !is_open(own) && !is_open(wanted) && mask.shape[d] < scores.shape.back();
    fits = own == wanted || (d + 1 == rank ? is_shorter : own == 1);
  }
  if (!fits)
    fail("a mask of shape {} does not fit scores of {}", shape_text(mask.shape), shape_text(scores.shape));
}

/// The mask with the four dimensions of the scores, and an entry for each key.
std::optional<graph::ValueId> read_mask(NodeReader& node, const ops::TensorType& scores) {
  const std::optional<graph::ValueId> given = node.optional_input(3);
  if (!given) return std::nullopt;
  graph::ValueId mask = *given;
  // Before opset 24 a mask only broadcasts; since then it hides the keys beyond its end.
  if (node.opset() < 24 && node.rank(mask) > 0 && node.shape(mask).back() == 1)
    mask = node.broadcast(mask, ops::replaced(node.type(mask).sizes(), node.rank(mask) - 1, scores.size(3)));
  for (size_t back = 1; back <= std::min(node.rank(mask), scores.shape.size()); ++back)
    agree_with(node, {&mask, node.rank(mask) - back}, scores.size(scores.shape.size() - back));
  check_mask(node.type(mask), scores);
  mask = node.reshape(mask, ops::joined(Shape(4 - node.rank(mask), 1), node.shape(mask)));
  const int64_t missing = scores.shape.back() - node.shape(mask).back();
  if (missing == 0) return mask;
  if (node.type(mask).type != DType::Bool) mask = node.cast(mask, scores.type);
  const graph::ValueId hidden = node.constant(Scalar::lowest(node.type(mask).type));
  return node.compute(ops::pad(node.type(mask), node.type(hidden), Sizes(4, 0), {0, 0, 0, missing}),
                      {mask, hidden});
}

/// Adds the values that it describes to `operands`.
ops::Visibility read_visibility(NodeReader& node, std::optional<graph::ValueId> mask,
                                std::vector<graph::ValueId>& operands) {
  const std::optional<graph::ValueId> past = node.optional_input(4);
  const std::optional<graph::ValueId> counts = node.optional_input(6);
  if (past.has_value() != node.optional_input(5).has_value()) fail("past keys and past values go together");
  if (past && counts) fail("past keys cannot be given with nonpad_kv_seqlen");
  ops::Visibility visibility{.past = past ? node.type(*past).size(2) : Expr(0),
                             .left = window_size(node, "left_window_size"),
                             .right = window_size(node, "right_window_size")};
  if (node.flag("is_causal")) visibility.right = 0;
  if (mask) visibility.mask = node.type(operands.emplace_back(*mask));
  if (counts) visibility.key_counts = node.type(operands.emplace_back(*counts));
  return visibility;
}

graph::ValueId weights_of(NodeReader& node, graph::ValueId scores) {
  const DType type = node.type(scores).type;
  // Less precision than the scores have is never asked of us, only allowed.
  constexpr int64_t kDouble = 11;
  if (node.integer("softmax_precision", 0) == kDouble) scores = node.cast(scores, DType::F64);
  return node.cast(node.compute(ops::softmax(node.type(scores), {node.rank(scores) - 1}), {scores}), type);
}

graph::ValueId import_attention(NodeReader& node) {
  const graph::ValueId queries = by_heads(node, 0, "q_num_heads");
  const graph::ValueId keys = with_past(node, 1, 4);
  const graph::ValueId values = with_past(node, 2, 5);
  const ops::TensorType query = node.type(queries);
  ops::check_float(query);
  if (is_open(query.size(1)) || is_open(query.size(3))) fail("the heads must have a fixed number and size");
  const int64_t heads = query.shape[1];
  const int64_t groups = node.shape(keys)[1];
  if (groups < 1 || heads % groups != 0 || node.shape(values)[1] != groups)
    fail("{} heads of queries cannot share {} of keys and {} of values", heads, groups,
         node.shape(values)[1]);
  // Heads that share their keys and values get a dimension of their own, along which those broadcast.
  const auto grouped = [&](graph::ValueId x) {
    const Shape shape = node.shape(x);
    const int64_t outer = std::min(shape[1], groups);
    return groups == heads ? x : node.reshape(x, {shape[0], outer, shape[1] / outer, shape[2], shape[3]});
  };
  const auto ungrouped = [&](graph::ValueId x) {
    return node.reshape(x, ops::replaced(query.shape, 3, node.shape(x).back()));
  };

  const double scale = node.real("scale", 1 / std::sqrt(static_cast<float>(query.shape[3])));
  const double cap = node.real("softcap", 0);
  const graph::ValueId products = node.matmul(grouped(queries), grouped(node.transpose(keys, {0, 1, 3, 2})));
  const graph::ValueId scaled = node.map(products, [&](const Expr& x) { return x * like(x, scale); });
  const graph::ValueId capped = softly_capped(node, scaled, cap);
  const std::optional<graph::ValueId> mask = read_mask(
      node, ops::TensorType::of(query.type, ops::replaced(query.sizes(), 3, node.type(keys).size(2))));
  std::vector<graph::ValueId> masking;
  const ops::Visibility visibility =
      read_visibility(node, mask ? std::optional(grouped(*mask)) : mask, masking);
  const ops::TensorType scores = node.type(capped);
  const graph::ValueId biased = visibility.hides_any() ? node.compute(ops::mask_scores(scores, visibility),
                                                                      ops::joined({capped}, masking))
                                                       : capped;
  const graph::ValueId weights = weights_of(node, biased);
  // A query that sees no key gives zeros.
  const auto where_seen = [&](graph::ValueId x) {
    if (!visibility.may_hide_all()) return ungrouped(x);
    const graph::ValueId is_blind =
        node.compute(ops::sees_no_key(scores, visibility), masking, graph::Preference::RowMajor);
    return ungrouped(
        node.elementwise({x, is_blind}, [](const Elements& e) { return select(e[1], like(e[0], 0), e[0]); }));
  };

  const int64_t stage = node.integer("qk_matmul_output_mode", 0);
  if (stage < 0 || stage > 3) fail("qk_matmul_output_mode must be from 0 to 3, not {}", stage);
  if (node.wants_output(3))
    node.set_output(3,
                    stage == 3 ? where_seen(weights) : ungrouped(std::vector{scaled, capped, biased}[stage]));
  const graph::ValueId result = where_seen(node.matmul(weights, grouped(values)));
  if (node.rank(node.input(0)) == 4) return result;
  return node.reshape(node.transpose(result, {0, 2, 1, 3}),
                      {query.shape[0], query.shape[2], heads * node.shape(result)[3]});
}

graph::ValueId import_rotary_embedding(NodeReader& node) {
  const graph::ValueId input = node.input(0);
  const bool has_heads = node.rank(input) == 4;
  if (!has_heads && node.rank(input) != 3) fail("the input must have 3 or 4 dimensions");
  if (has_heads) node.has_no_effect("num_heads");
  const graph::ValueId x = has_heads ? input : split_heads(node, input, "num_heads");
  const int64_t stated = node.integer("rotary_embedding_dim", 0);
  const int64_t turned = stated == 0 ? node.shape(x).back() : stated;
  if (node.rank(node.input(1)) < 2 || 2 * node.shape(node.input(1)).back() != turned)
    fail("cosines of shape {} do not turn {} elements", shape_text(node.shape(node.input(1))), turned);
  return node.reshape(rotated(node, x, has_heads ? 2 : 1, {node.input(1), node.input(2)},
                              node.optional_input(3), node.flag("interleaved")),
                      node.shape(input));
}

}  // namespace

graph::ValueId rotated(NodeReader& node, graph::ValueId x, size_t position_dimension,
                       std::array<graph::ValueId, 2> cosines_and_sines,
                       std::optional<graph::ValueId> positions, bool is_interleaved) {
  auto& [cosines, sines] = cosines_and_sines;
  if (node.rank(cosines) < 2 || node.shape(cosines) != node.shape(sines))
    fail("cosines of shape {} do not go with sines of shape {}", shape_text(node.shape(cosines)),
         shape_text(node.shape(sines)));
  ops::check_same_type(node.type(cosines), node.type(sines));
  for (graph::ValueId& table : cosines_and_sines) {
    if (positions && node.rank(table) == 2)
      table = node.compute_once(ops::gather(node.type(table), node.type(*positions), 0), {table, *positions});
  }
  return node.compute(ops::rotate_pairs(node.type(x), node.type(cosines), position_dimension, is_interleaved),
                      {x, cosines, sines});
}

graph::ValueId softly_capped(NodeReader& node, graph::ValueId x, double cap) {
  const auto soften = [&](const Expr& e) { return like(e, cap) * Expr::make(Op::Tanh, {e / like(e, cap)}); };
  return cap > 0 ? node.map(x, soften) : x;
}

std::vector<Operator> attention_operators() {
  return {{"Attention", 23, import_attention}, {"RotaryEmbedding", 23, import_rotary_embedding}};
}

}  // namespace lw::importer
