#pragma once

#include "frontend/ops/variants.h"

namespace lw::ops {

/// Nothing unless the largest stage is a contraction of f32 with constant weights.
std::optional<Variant> split_product(const Computation& computation);

}  // namespace lw::ops
