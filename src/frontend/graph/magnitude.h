#pragma once

#include "support/base/array.h"

namespace lw::graph {

/// The product of two such numbers leaves half of a float's exponents for the data.
inline constexpr double kLargestModerateValue = 0x1p32;

/// Of an array's elements. It is infinite if one is NaN.
double largest_magnitude(const Array& array);

}  // namespace lw::graph
