#pragma once

#include "compiler/target/target.h"

namespace lw::testing {

/// This machine with AMX; nothing if it is no x86-64. Where the processor refuses an instruction of AMX, a
/// handler of SIGILL carries it out, so the real machine code runs anywhere.
std::optional<Target> target_with_tiles();

}  // namespace lw::testing
