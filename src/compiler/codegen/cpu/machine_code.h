#pragma once

#include <span>
#include <string>

#include "compiler/codegen/cpu/call_site.h"
#include "compiler/lower/program.h"
#include "compiler/target/target.h"

namespace lw::codegen {

enum class CodeFormat : std::uint8_t { Object, Assembly };

/// The contents of a position-independent object file, or its assembly text.
std::string machine_code(const lower::Program& program, const Target& target, CodeFormat format);
/// The same for a network's entry point, which leaves each `kernel_symbol` to the linker.
std::string machine_code(std::span<const CallSite> calls, const Target& target, CodeFormat format);

/// An object file with a whole network: its entry point, and the `run` of each program. The names of that
/// entry point and of the runtime's functions start with `prefix`, and no other is global. That of the entry
/// point ends in `number`.
std::string network_object(std::span<const lower::Program> programs, std::span<const CallSite> calls,
                           const std::string& prefix, size_t number, const Target& target);

}  // namespace lw::codegen
