#pragma once

#include <unordered_map>

#include "compiler/ir/open_sizes.h"

namespace lw::graph {

/// Gives each axis that runs along a dimension of open size that size as its bound. `open` has the sizes of
/// the inputs that have any. Refuses to read such a dimension in another way, unless the operator has shown
/// that it knows of the size: by bounding an axis of the index itself, or by putting a size in the index.
void bound_axes(Computation& computation, std::unordered_map<Symbol, Sizes> open);

}  // namespace lw::graph
