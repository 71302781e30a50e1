#include "frontend/ops/attention.h"

#include "support/base/error.h"

namespace lw::ops {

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
