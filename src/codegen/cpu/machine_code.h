#pragma once

#include <string>

#include "lower/program.h"
#include "target/target.h"

namespace lw {

enum class CodeFormat : std::uint8_t { Object, Assembly };

/// The contents of a position-independent object file, or its assembly text.
std::string machine_code(const Program& program, const Target& target, CodeFormat format);

}  // namespace lw
