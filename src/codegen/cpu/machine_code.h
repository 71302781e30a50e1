#pragma once

#include <span>
#include <string>

#include "codegen/cpu/call_site.h"
#include "lower/program.h"
#include "target/target.h"

namespace lw {

enum class CodeFormat : std::uint8_t { Object, Assembly };

/// The contents of a position-independent object file, or its assembly text.
std::string machine_code(const Program& program, const Target& target, CodeFormat format);
/// The same for a network's entry point, which leaves each `kernel_symbol` to the linker.
std::string machine_code(std::span<const CallSite> calls, const Target& target, CodeFormat format);

}  // namespace lw
