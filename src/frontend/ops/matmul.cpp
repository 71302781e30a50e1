#include "frontend/ops/matmul.h"

#include "support/base/error.h"

namespace lw::ops {
namespace {

Shape batch_of(const Shape& shape) {
  return shape.size() > 2 ? Shape(shape.begin(), shape.end() - 2) : Shape();
}

}  // namespace

Computation matmul(const TensorType& a, const TensorType& b) {
  check_same_type(a, b);
  if (a.shape.empty() || b.shape.empty() || a.shape.back() != b.shape[batch_of(b.shape).size()]) {
    fail("cannot multiply {} by {}", shape_text(a.shape), shape_text(b.shape));
  }
  const Axis k{"k", a.shape.back()};
  std::vector<Axis> axes = axes_over(broadcast_shape(batch_of(a.shape), batch_of(b.shape)), "b");
  std::vector<Axis> a_point = axes;
  std::vector<Axis> b_point = axes;
  if (a.shape.size() > 1) {
    axes.push_back({"m", a.shape[a.shape.size() - 2]});
    a_point.push_back(axes.back());
  }
  a_point.push_back(k);
  b_point.push_back(k);
  if (b.shape.size() > 1) {
    axes.push_back({"n", b.shape.back()});
    b_point.push_back(axes.back());
  }

  Computation computation;
  const Expr left = read_broadcast(add_operand(computation, a), a_point);
  const Expr right = read_broadcast(add_operand(computation, b), b_point);
  add_fold(computation, "y", axes, Op::Add, {k}, left * right);
  return computation;
}

}  // namespace lw::ops
