#pragma once

#include "compiler/ir/contraction.h"

namespace lw::graph {

/// How a computation moves through its data, which decides what it can be fused with.
enum class Structure : std::uint8_t {
  /// Each element of the result reads the inputs at its own position, after broadcasting.
  Pointwise,
  /// Maps that read elsewhere too, as a gather or a concatenation does.
  Rearranging,
  /// Pointwise maps, and reductions over trailing dimensions.
  Rows,
  /// A contraction, a window, or a reduction over other dimensions.
  Heavy,
};

Structure structure_of(const Computation& computation);

}  // namespace lw::graph
