#pragma once

#include <array>
#include <cstdint>
#include <vector>

#include "compiler/ir/computation.h"

namespace lw::measure {

/// Kinds of generated data, each tamer and less telling than the one before.
enum class DataKind : std::uint8_t {
  /// Floats of both signs. Integers that feed a checked index lie below its extent.
  Signed,
  /// For roots and logarithms.
  Positive,
  /// For indices that are computed from data: whatever feeds one is zero.
  ZeroIndices,
};

inline constexpr std::array kDataKinds{DataKind::Signed, DataKind::Positive, DataKind::ZeroIndices};

/// A flat array for each of `computation.arguments()`. Inputs are the same on every call; outputs are zero.
std::vector<Array> generate_arguments(const Computation& computation, DataKind kind);

}  // namespace lw::measure
