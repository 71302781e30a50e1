#pragma once

#include <optional>

#include "frontend/ops/variants.h"

namespace lw::ops {

/// The same results in 7/8 of the multiplications, by one level of Strassen's algorithm on the largest stage.
/// Nothing unless that is a large product with constant weights.
std::optional<Variant> strassen(const Computation& computation);

}  // namespace lw::ops
