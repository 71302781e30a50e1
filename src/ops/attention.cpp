#include "ops/attention.h"

#include "base/error.h"
#include "ir/simplify.h"

namespace lw::ops {
namespace {

void check_mask(const TensorType& mask, const TensorType& scores) {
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

}  // namespace

Computation attention_bias(const TensorType& scores, const Visibility& visibility) {
  Sizes sizes = scores.sizes();
  const auto mask_varies = [&](size_t d) {
    const Shape& shape = visibility.mask ? visibility.mask->shape : Shape();
    return shape.size() + d >= sizes.size() && shape[shape.size() + d - sizes.size()] != 1;
  };
  if (visibility.mask) check_mask(*visibility.mask, scores);
  if (!mask_varies(0) && !visibility.key_counts) sizes[0] = 1;
  if (!mask_varies(1)) sizes[1] = 1;
  if (!mask_varies(2) && !visibility.left && !visibility.right) sizes[2] = 1;
  const std::vector<Axis> axes = axes_over(TensorType::of(scores.type, sizes));
  const Expr key = axes[3].var();

  Computation computation;
  const Expr hidden(Scalar::lowest(scores.type));
  Expr bias = constant(scores.type, 0);
  Expr visible = boolean(true);
  if (visibility.mask) {
    const Tensor mask = add_operand(computation, *visibility.mask);
    const Expr entry = read_broadcast(mask, replaced(axes, 3, {axes[3].name, mask.shape.back()}));
    bias = mask.type == DType::Bool ? select(entry, bias, hidden) : Expr::cast(scores.type, entry);
    if (mask.shape.back() < axes[3].extent) bias = select(key < mask.shape.back(), bias, hidden);
  }
  Expr position = axes[2].var() + visibility.past;
  if (const std::optional<TensorType>& counts = visibility.key_counts) {
    if (counts->sizes() != Sizes{sizes[0]})
      fail("the key counts have shape {}, not [{}]", shape_text(counts->shape), scores.shape[0]);
    const Expr count = Expr::cast(DType::I64, add_operand(computation, *counts)({axes[0].var()}));
    visible = key < count;
    position = axes[2].var() + count - scores.size(2);
  }
  if (visibility.left) visible = visible && position - key <= *visibility.left;
  if (visibility.right) visible = visible && key - position <= *visibility.right;
  computation.add_map("y", axes, simplify(select(visible, bias, hidden)));
  return computation;
}

Computation rotate_pairs(const TensorType& x, const TensorType& angles, size_t position_dimension,
                         bool neighbours) {
  check_same_type(x, angles);
  check_broadcasts_to(angles.shape, {x.shape[0], x.shape[position_dimension], angles.shape.back()});
  const int64_t pairs = angles.shape.back();
  if (2 * pairs > x.shape.back()) fail("{} pairs do not fit a head of {}", pairs, x.shape.back());
  Computation computation;
  const std::vector<Axis> axes = axes_over(x.shape);
  const Tensor source = add_operand(computation, x);
  const Tensor cosines = add_operand(computation, angles);
  const Tensor sines = add_operand(computation, angles);
  const auto turned = [&](const Expr& pair, bool second) {
    const auto member = [&](int64_t which) {
      return source(replaced(vars_of(axes), 3, neighbours ? pair * 2 + which : pair + which * pairs));
    };
    const std::vector<Expr> at =
        replaced(read_broadcast(sines, {axes[0], axes[position_dimension], axes[3]}).args(),
                 angles.shape.size() - 1, pair);
    return second ? member(0) * sines(at) + member(1) * cosines(at)
                  : member(0) * cosines(at) - member(1) * sines(at);
  };
  const Expr index = axes[3].var();
  const Expr value = neighbours
                         ? select(equal(index % 2, 0), turned(index / 2, false), turned(index / 2, true))
                         : select(index < pairs, turned(index, false), turned(index - pairs, true));
  computation.add_map(
      "y", axes,
      2 * pairs == x.shape.back() ? value : select(index < 2 * pairs, value, source(vars_of(axes))));
  return computation;
}

}  // namespace lw::ops
