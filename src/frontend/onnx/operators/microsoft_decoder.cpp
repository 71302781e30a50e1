#include <cmath>
#include <utility>
#include "compiler/ir/simplify.h"
#include "frontend/onnx/matching_sizes.h"
#include "frontend/onnx/operators/attention.h"

#include "frontend/ops/normalize.h"

namespace lw::importer {
namespace {

using graph::ValueId;
using ops::like;

/// As `elementwise`, for what every layer of a model works out alike.
ValueId elementwise_once(NodeReader& node, const std::vector<ValueId>& inputs,
                         const ops::ElementFunction& function) {
  return node.compute_once(ops::elementwise(node.types(inputs), function), inputs);
}

/// [batch, count]: each of a list of starts, and the positions after it.
ValueId positions_from(NodeReader& node, ValueId starts, const Expr& count) {
  Computation computation;
  const std::vector<Axis> axes = ops::axes_over_sizes({node.sizes(starts).front(), count});
  const Expr start = ops::add_operand(computation, node.type(starts))({axes[0].var()});
  computation.add_map("y", axes, Expr::cast(DType::I64, start) + axes[1].var());
  return node.compute_once(std::move(computation), {starts});
}

/// From [batch, positions, heads * size] to [batch, positions, heads, size].
ValueId with_heads_apart(NodeReader& node, ValueId x, int64_t heads) {
  const Shape shape = node.shape(x);
  if (shape.size() != 3 || heads < 1 || shape[2] % heads != 0)
    fail("the shape {} does not hold {} heads", shape_text(shape), heads);
  if (is_open(node.sizes(x)[2])) fail("the heads must have a fixed size");
  return node.reshape(x, {shape[0], shape[1], heads, shape[2] / heads});
}

class GroupQueryAttention {
 public:
  explicit GroupQueryAttention(NodeReader& node)
      : node_(node),
        heads_(node.required<int64_t>("num_heads")),
        groups_(node.required<int64_t>("kv_num_heads")),
        total_(node.size_input(kTotalLength)) {
    if (groups_ < 1 || heads_ < 1 || heads_ > kMaxElements || heads_ % groups_ != 0)
      fail("{} heads of queries cannot share {} of keys", heads_, groups_);
    if (node.flag("sliding_window_cache")) fail("a sliding cache is not supported, except by a Decoder");
    if (node.integer("qk_output", 0) != 0) fail("the output of scores is not supported");
    if (node.integer("kv_cache_bit_width", 0) != 0) fail("a quantised cache is not supported");
    node.choice("k_quant_type", {"NONE"});
    node.choice("v_quant_type", {"NONE"});
  }

  ValueId run() {
    auto [queries, keys, values] = read_heads();
    const Shape shape = node_.shape(queries);
    const Expr count = node_.sizes(queries)[1];
    ValueId lengths = node_.input(kLengthsLessOne);
    if (node_.rank(lengths) != 1) lengths = node_.reshape(lengths, {shape[0]});
    agree_with(node_, {&lengths, 0}, node_.sizes(queries)[0]);
    const std::optional<Expr> known = node_.whole_number(lengths);
    is_full_ = known && simplify(*known + 1 - total_) == 0;
    if (!node_.decide(count <= total_)) fail("the total length is below that of the queries");
    // A first prompt may be padded on the right, and so be longer than its length.
    const ValueId starts = is_full_
                               ? node_.formulas({1}, {simplify(total_ - count)})
                               : elementwise_once(node_, {lengths}, [&](const Elements& x) {
                                   return check_index(maximum(Expr::cast(DType::I64, x[0]) + 1 - count, 0),
                                                      simplify(total_ - count + 1));
                                 });
    // Where each member's keys end. Its padding is hidden from the other queries by their positions, if they
    // are causal.
    const ValueId ends = elementwise_once(node_, {starts, lengths}, [&](const Elements& x) {
      return node_.flag("causal", true) ? x[0] + count : maximum(Expr::cast(DType::I64, x[1]) + 1, 1);
    });
    queries = normalised_and_rotated(queries, kQueryNorm, "q_norm_epsilon", starts);
    keys = after_past(normalised_and_rotated(keys, kKeyNorm, "k_norm_epsilon", starts), kPastKeys, 1, starts);
    values = after_past(values, kPastValues, 2, starts);

    // The heads that share their keys get a dimension of their own, along which those broadcast.
    queries = node_.transpose(
        node_.reshape(queries, {shape[0], shape[1], groups_, heads_ / groups_, shape[3]}), {0, 2, 3, 1, 4});
    const double stated = node_.real("scale", 0);
    const double scale = stated == 0 ? 1 / std::sqrt(static_cast<float>(shape[3])) : stated;
    ValueId scores = node_.map(node_.matmul(queries, node_.transpose(keys, {0, 1, 2, 4, 3})),
                               [&](const Expr& x) { return x * like(x, scale); });
    scores = masked(with_bias(softly_capped(node_, scores, node_.real("softcap", 0))), starts, ends);
    const ValueId weights = node_.compute(ops::softmax(node_.type(scores), {4}), {scores});
    const ValueId result =
        node_.transpose(with_sinks(weighted_sum(weights, values, ends), scores), {0, 3, 1, 2, 4});
    return node_.reshape(result, {shape[0], shape[1], heads_ * node_.shape(result)[4]});
  }

  enum Input : std::uint8_t {
    kQueries,
    kKeys,
    kValues,
    kPastKeys,
    kPastValues,
    kLengthsLessOne,
    kTotalLength,
    kCosines,
    kSines,
    kPositions,
    kBias,
    kSinks,
    kQueryNorm = 14,
    kKeyNorm
  };

 private:
  /// Each as [batch, positions, heads, size].
  std::array<ValueId, 3> read_heads() {
    ops::check_float(node_.type(node_.input(kQueries)));
    if (node_.optional_input(kKeys))
      return {with_heads_apart(node_, node_.input(kQueries), heads_),
              with_heads_apart(node_, node_.input(kKeys), groups_),
              with_heads_apart(node_, node_.input(kValues), groups_)};
    const ValueId all = with_heads_apart(node_, node_.input(kQueries), heads_ + (2 * groups_));
    return {node_.slice(all, 2, 0, heads_), node_.slice(all, 2, heads_, groups_),
            node_.slice(all, 2, heads_ + groups_, groups_)};
  }

  /// Queries or keys, normalised and then rotated if the node says so.
  ValueId normalised_and_rotated(ValueId x, Input gain, std::string_view own_epsilon, ValueId starts) {
    const double epsilon = node_.real(own_epsilon, static_cast<float>(node_.real("qk_norm_epsilon", 1e-6F)));
    if (const std::optional<ValueId> scale = node_.optional_input(gain))
      x = node_.compute(
          ops::normalize(node_.type(x), node_.type(*scale), std::nullopt, {{3}, epsilon, false}),
          {x, *scale});
    const bool is_interleaved = node_.flag("rotary_interleaved");
    const std::optional<ValueId> given = node_.optional_input(kPositions);
    const std::array tables{node_.optional_input(kCosines), node_.optional_input(kSines)};
    if (!node_.flag("do_rotary")) return x;
    if (!tables[0] || !tables[1]) fail("do_rotary needs the tables of cosines and sines");
    const Expr count = node_.sizes(x)[1];
    if (given && node_.rank(*given) != 2) fail("the positions must be [batch, positions]");
    ValueId positions = given.value_or(starts);
    // Of a first prompt's positions, only the first counts.
    if (given && node_.decide(equal(count, total_)))
      positions = node_.reshape(node_.slice(node_.slice(*given, 0, 0, 1), 1, 0, 1), {1});
    if (node_.rank(positions) == 1) positions = positions_from(node_, positions, count);
    return rotated(node_, x, 1, {*tables[0], *tables[1]}, positions, is_interleaved);
  }

  /// All the keys or values so far, as [batch, groups, 1, positions, size].
  ValueId after_past(ValueId rows, Input past_input, size_t output, ValueId starts) {
    ValueId all = node_.transpose(rows, {0, 2, 1, 3});
    if (node_.optional_input(past_input)) {
      const ValueId past = node_.input(past_input);
      if (node_.rank(past) != 4) fail("input {} must have 4 dimensions", static_cast<int>(past_input));
      // A buffer that the past and the present share may be longer than both.
      const Expr capacity = node_.sizes(past)[2];
      all = node_.overwrite(past, all, starts, 2, node_.decide(total_ <= capacity) ? capacity : total_);
    } else if (!node_.decide(equal(total_, node_.sizes(all)[2]))) {
      fail("the total length counts earlier keys, but none are given");
    }
    if (node_.wants_output(output)) node_.set_output(output, all);
    const Expr size = node_.sizes(all)[2];
    all = node_.slice(all, 2, 0, size == total_ ? size : minimum(total_, size));
    const Shape shape = node_.shape(all);
    return node_.reshape(all, {shape[0], shape[1], 1, shape[2], shape[3]});
  }

  ValueId with_bias(ValueId scores) {
    const std::optional<ValueId> given = node_.optional_input(kBias);
    if (!given) return scores;
    const Expr keys = node_.sizes(scores)[4];
    if (node_.rank(*given) != 4 || (node_.sizes(*given)[1] != 1 && node_.sizes(*given)[1] != heads_) ||
        !node_.decide(node_.sizes(*given)[3] >= keys))
      fail("a bias of shape {} does not fit", shape_text(node_.shape(*given)));
    const ValueId bias = node_.slice(*given, 3, 0, keys);
    const Shape shape = node_.shape(bias);
    const int64_t outer = std::min(shape[1], groups_);
    return node_.binary(Op::Add, scores,
                        node_.reshape(bias, {shape[0], outer, shape[1] / outer, shape[2], shape[3]}));
  }

  /// The rows of a cache beyond a member's end may hold anything, so their scores are replaced, not added to.
  ValueId masked(ValueId scores, ValueId starts, ValueId ends) {
    const int64_t window = node_.integer("local_window_size", -1);
    if (window < -1 || window == 0) fail("local_window_size cannot be {}", window);
    Computation computation;
    const std::vector<Axis> axes = ops::axes_over(node_.type(scores));
    const auto operand = [&](ValueId value, const std::vector<Axis>& point) {
      return ops::read_broadcast(ops::add_operand(computation, node_.type(value)), point);
    };
    const Expr score = operand(scores, axes);
    const Expr position = operand(starts, {axes.front()}) + axes[3].var();
    const Expr end = operand(ends, {axes.front()});
    const Expr key = axes[4].var();
    Expr is_seen = node_.flag("causal", true) ? key <= position : key < end;
    // The window includes the query's own position.
    if (window > 0) is_seen = is_seen && position - key < window;
    computation.add_map("y", axes, select(is_seen, score, Expr(Scalar::lowest(score.type()))));
    return node_.compute(std::move(computation), {scores, starts, ends});
  }

  /// For the same reason, a weight of 0 is not enough to leave a value out.
  ValueId weighted_sum(ValueId weights, ValueId values, ValueId ends) {
    if (is_full_) return node_.matmul(weights, values);
    Computation computation;
    std::vector<Axis> axes = ops::axes_over(node_.type(weights));
    const Axis key = std::exchange(axes.back(), {"element", node_.shape(values)[4]});
    const std::vector<Expr> point = vars_of(axes);
    const Expr weight =
        ops::add_operand(computation, node_.type(weights))(ops::replaced(point, 4, key.var()));
    const Expr value =
        ops::add_operand(computation, node_.type(values))({point[0], point[1], 0, key.var(), point[4]});
    const Expr end = ops::add_operand(computation, node_.type(ends))({point[0]});
    ops::add_fold(computation, "y", axes, Op::Add, {key},
                  weight * select(key.var() < end, value, like(value, 0)));
    return node_.compute(std::move(computation), {weights, values, ends}, graph::Preference::RowMajor);
  }

  /// A sink is one more score, which has no value to add.
  ValueId with_sinks(ValueId result, ValueId scores) {
    const std::optional<ValueId> given = node_.optional_input(kSinks);
    if (node_.integer("smooth_softmax", 0) != 1 && !given) return result;
    const ValueId sinks = given ? node_.reshape(*given, {groups_, heads_ / groups_, 1, 1})
                                : node_.filled({node_.type(result).type, {}}, 0);
    return node_.elementwise({result, node_.reduce(scores, ops::Statistic::LogSumExp, {4}), sinks},
                             [](const Elements& x) { return x[0] * ops::sigmoid(x[1] - x[2]); });
  }

  NodeReader& node_;
  int64_t heads_;
  int64_t groups_;
  /// The most keys that any member of the batch has.
  Expr total_;
  /// Whether there is one member, which is known to have that many.
  bool is_full_ = false;
};

ValueId import_rotation(NodeReader& node) {
  const ValueId input = node.input(0);
  const std::array tables{node.input(2), node.input(3)};
  if (node.flag("is_packed_batching") || node.real("scale", 1) != 1)
    fail("packed batches and a scale are not supported");
  if (node.rank(tables[0]) != 2 || node.shape(tables[0])[1] < 1 ||
      (node.rank(input) != 3 && node.rank(input) != 4))
    fail("it needs an input of 3 or 4 dimensions, and tables of 2");
  const bool has_heads = node.rank(input) == 4;
  const int64_t heads = node.integer("num_heads", 0);
  const int64_t turned = node.integer("rotary_embedding_dim", 0);
  const int64_t pairs = node.shape(tables[0])[1];
  const ValueId x =
      has_heads ? input
                : with_heads_apart(node, input, heads > 0 ? heads : node.shape(input)[2] / (2 * pairs));
  const size_t along = has_heads ? 2 : 1;
  ValueId positions = node.input(1);
  // A single position is where they start.
  if (node.rank(positions) < 2)
    positions = positions_from(node, node.reshape(positions, {1}), node.sizes(x)[along]);
  const auto used = [&](ValueId table) {
    return turned > 0 && turned / 2 < pairs ? node.slice(table, 1, 0, turned / 2) : table;
  };
  return node.reshape(
      rotated(node, x, along, {used(tables[0]), used(tables[1])}, positions, node.flag("interleaved")),
      node.shape(input));
}

}  // namespace

std::vector<Operator> microsoft_decoder_operators() {
  return {{"com.microsoft.GroupQueryAttention",
           0,
           [](NodeReader& node) { return GroupQueryAttention(node).run(); },
           {GroupQueryAttention::kTotalLength}},
          {"com.microsoft.RotaryEmbedding", 0, import_rotation}};
}

}  // namespace lw::importer
