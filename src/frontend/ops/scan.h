#pragma once

#include "frontend/ops/build.h"

namespace lw::ops {

/// Each element combined with all before it along a dimension.
Computation running(const TensorType& x, size_t dimension,
                    const std::function<Expr(const Expr& so_far, const Expr& next)>& combine);

}  // namespace lw::ops
