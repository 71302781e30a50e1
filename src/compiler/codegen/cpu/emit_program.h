#pragma once

#include "lower/program.h"

namespace llvm {
class Module;
}

namespace lw {

/// Adds one of a program's two bodies to a module, as an EntryPoint.
void emit_entry_point(const Program& program, const Body& body, const std::string& name,
                      llvm::Module& module);

}  // namespace lw
