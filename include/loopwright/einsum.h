#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "loopwright/array.h"
#include "loopwright/error.h"

namespace loopwright {

struct EinsumOperand {
  DType type;
  Shape shape;
};

/// The kernel text for `subscripts`, such as "ij,jk->ik", with the meaning and the result type that NumPy
/// gives them. Its inputs are `x0`, `x1` and so on, and its output is `out`.
LOOPWRIGHT_API std::string einsum_text(std::string_view subscripts,
                                       const std::vector<EinsumOperand>& operands);

}  // namespace loopwright
