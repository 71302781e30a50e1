#pragma once

#include <string>
#include <string_view>

#include "support/base/array.h"

// Kernels are printed once, in what CUDA and OpenCL C have in common. A dialect is only the macros ahead of
// them.

namespace lw::codegen {

enum class Dialect : std::uint8_t { Cuda, OpenCL };

/// The dialect's macros, and the helper functions that `kernels` calls.
std::string prelude_for(std::string_view kernels, Dialect dialect);

/// The C type of a value. An f16 is computed as a float, and rounded after each operation.
std::string_view value_type(DType type);
/// The C type of an element in memory.
std::string_view element_type(DType type);

}  // namespace lw::codegen
