#pragma once

#include "lower/program.h"

namespace llvm {
class Module;
}

namespace lw {

/// Adds a program's two entry points, as abi.h describes them, to a module.
void emit_program(const Program& program, llvm::Module& module);

}  // namespace lw
