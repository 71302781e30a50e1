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

/// Whether C has no such type. The helpers `from_TYPE` and `to_TYPE` then read and write its bits.
inline bool is_packed(DType type) { return is_half(type) || bits_of(type) < 8; }

/// The C type of a value. A packed type is computed in a wider one, and rounded after each operation.
std::string_view value_type(DType type);
/// The C type of an element in memory.
std::string_view element_type(DType type);

}  // namespace lw::codegen
