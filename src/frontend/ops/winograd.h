#pragma once

#include <optional>

#include "frontend/ops/variants.h"

namespace lw::ops {

/// The same results in fewer multiplications, by Winograd's algorithm on the largest stage, with
/// `size - taps + 1` results along each side of a tile. Nothing unless that is a convolution on which it
/// saves enough.
std::optional<Variant> winograd(const Computation& computation, int64_t size);

}  // namespace lw::ops
