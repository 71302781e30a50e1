#pragma once

#include "compiler/target/target.h"

// Described, not detected, so that the rules decide alike on every machine.

namespace lw {

inline const Target kAvx2{.isa = "avx2", .vector_bytes = 32, .vector_registers = 16, .threads = 2};
inline const Target kAvx512{.isa = "avx512", .vector_bytes = 64, .vector_registers = 32, .threads = 2};

}  // namespace lw
