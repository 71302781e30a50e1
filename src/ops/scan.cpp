#include "ops/scan.h"

namespace lw::ops {

Computation running(const TensorType& x, size_t dimension,
                    const std::function<Expr(const Expr& so_far, const Expr& next)>& combine) {
  Computation computation;
  const std::vector<Axis> axes = axes_over(x);
  const Expr step = axes[dimension].var();
  const Expr next = add_operand(computation, x)(vars_of(axes));
  const Expr so_far = Expr::load("sums", x.type, replaced(vars_of(axes), dimension, step - 1));
  // Passes that rename a result do not expect it to read itself.
  const Tensor sums = computation.add_map("sums", axes, select(step >= 1, combine(so_far, next), next));
  computation.add_map("y", axes, sums(vars_of(axes)));
  return computation;
}

}  // namespace lw::ops
