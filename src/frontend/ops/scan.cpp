#include "frontend/ops/scan.h"

namespace lw::ops {

Computation running(const TensorType& x, size_t dimension,
                    const std::function<Expr(const Expr& so_far, const Expr& next)>& combine) {
  Computation computation;
  const std::vector<Axis> axes = axes_over(x);
  const Expr step = axes[dimension].var();
  // In f32, a long run would lose its digits.
  constexpr int64_t kLongestNarrowRun = 14;
  const DType type = x.type == DType::F32 && x.shape[dimension] > kLongestNarrowRun ? DType::F64 : x.type;
  const Expr next = Expr::cast(type, add_operand(computation, x)(vars_of(axes)));
  const Expr so_far = Expr::load("sums", type, replaced(vars_of(axes), dimension, step - 1));
  // Passes that rename a result do not expect it to read itself.
  const Tensor sums = computation.add_map("sums", axes, select(step >= 1, combine(so_far, next), next));
  computation.add_map("y", axes, Expr::cast(x.type, sums(vars_of(axes))));
  return computation;
}

}  // namespace lw::ops
