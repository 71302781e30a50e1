#include "frontend/ops/attention_mask.h"

#include "compiler/ir/simplify.h"
#include "support/base/error.h"

namespace lw::ops {
namespace {

Expr hidden(DType type) { return Expr(Scalar::lowest(type)); }

/// What is added to the score at `point`. Adds the operands that it reads.
Expr bias_at(Computation& computation, const std::vector<Axis>& point, const TensorType& scores,
             const Visibility& visibility) {
  const size_t queries = point.size() - 2;
  const Expr key = point.back().var();
  Expr bias = constant(scores.type, 0);
  if (visibility.mask) {
    const Expr entry = read_broadcast(add_operand(computation, *visibility.mask), point);
    bias = entry.type() == DType::Bool ? select(entry, bias, hidden(scores.type))
                                       : Expr::cast(scores.type, entry);
  }
  Expr visible = boolean(true);
  Expr position = point[queries].var() + visibility.past;
  if (const std::optional<TensorType>& counts = visibility.key_counts) {
    if (counts->sizes() != Sizes{scores.size(0)})
      fail("the key counts have shape {}, not [{}]", shape_text(counts->shape), scores.shape[0]);
    const Expr count = Expr::cast(DType::I64, add_operand(computation, *counts)({point.front().var()}));
    visible = key < count;
    position = point[queries].var() + count - scores.size(queries);
  }
  if (visibility.left) visible = visible && position - key <= *visibility.left;
  if (visibility.right) visible = visible && key - position <= *visibility.right;
  return simplify(select(visible, bias, hidden(scores.type)));
}

}  // namespace

Computation mask_scores(const TensorType& scores, const Visibility& visibility) {
  Computation computation;
  const std::vector<Axis> axes = axes_over(scores);
  const Expr score = add_operand(computation, scores)(vars_of(axes));
  computation.add_map("y", axes, score + bias_at(computation, axes, scores, visibility));
  return computation;
}

Computation sees_no_key(const TensorType& scores, const Visibility& visibility) {
  const size_t rank = scores.shape.size();
  const Shape mask = broadcast_shape(Shape(rank, 1), visibility.mask ? visibility.mask->shape : Shape());
  Sizes sizes = scores.sizes();
  for (size_t d = 0; d + 1 < rank; ++d) {
    const bool varies = mask[d] != 1 || (d == 0 && visibility.key_counts) ||
                        (d == rank - 2 && (visibility.left || visibility.right));
    if (!varies) sizes[d] = 1;
  }
  std::vector<Axis> point = axes_over(TensorType::of(scores.type, sizes));
  point.back().name = "key";
  const std::vector<Axis> rows = replaced(point, rank - 1, {"last", 1});

  Computation computation;
  const Expr bias = bias_at(computation, point, scores, visibility);
  const Tensor largest = add_fold(computation, "largest", rows, Op::Max, {point.back()}, bias);
  computation.add_map("y", rows, equal(largest(vars_of(rows)), hidden(scores.type)));
  return computation;
}

}  // namespace lw::ops
