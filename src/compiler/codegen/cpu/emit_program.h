#pragma once

#include "compiler/lower/program.h"

namespace llvm {
class Module;
}

namespace lw::codegen {

/// Adds one of a program's two bodies to a module, as an EntryPoint.
void emit_entry_point(const lower::Program& program, const lower::Body& body, const std::string& name,
                      llvm::Module& module);

}  // namespace lw::codegen
