#pragma once

#include <span>

#include "compiler/codegen/cpu/call_site.h"

namespace llvm {
class Module;
}

namespace lw::codegen {

/// Adds a NetworkEntryPoint, which makes the calls in order, to a module. It holds no absolute address.
void emit_network(std::span<const CallSite> calls, llvm::Module& module);

}  // namespace lw::codegen
