#pragma once

#include <map>
#include <set>

#include "compiler/ir/computation.h"

// A tensor is *sensitive* if a small rounding error in it could decide something: -4e-5 in place of 0 makes a
// root NaN, and 2.99999 in place of 3 makes a cast give 2. No variant computes such a tensor by default.

namespace lw::ops {

/// Weights that are all whole multiples of 1 / this were made by hand, as a Sobel or a binomial filter is.
/// Their users expect exact results.
inline constexpr double kStepsOfHandMadeWeights = 256;

/// What is known of a float's distance from 0. Each implies those before it.
enum class Sign : std::uint8_t {
  Unknown,
  NonNegative,
  /// A sum of squares, whose root is no more sensitive than its terms.
  Squares,
  /// Far from 0, measured by its own error: `1 + exp(x)`, or a variance plus its epsilon.
  Positive,
};

/// By tensor. One that is missing is Sign::Unknown.
using Signs = std::map<Symbol, Sign>;

/// Adds the signs of a computation's stages to those of its inputs.
Signs with_stage_signs(const Computation& computation, Signs inputs);

enum class Weights : std::uint8_t { Trained, HandMade };

/// Adds to the `sensitive` outputs each tensor that reaches them, or reaches a root, logarithm, divisor,
/// comparison, rounding or cast to integers. The way ends at a contraction with trained weights, which
/// rounds anyway.
std::set<Symbol> sensitive_tensors(const Computation& computation, const Signs& signs,
                                   std::set<Symbol> sensitive, Weights weights = Weights::Trained);

}  // namespace lw::ops
