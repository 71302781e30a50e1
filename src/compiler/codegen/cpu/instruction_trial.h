#pragma once

#include "compiler/target/target.h"

namespace lw::codegen {

/// Runs one of the host's instructions in a small product, edges included. Returns its cycles, or nothing if
/// the results are not those of its plain meaning.
std::optional<double> try_instruction(const Instruction& instruction, const Target& host);

/// The host, with the times of its extensions' instructions, and without an extension that gives a wrong
/// result. An instruction that passes is tried just once on a kind of processor, and its time is kept in the
/// user's cache folder.
Target with_tried_instructions(Target host);

}  // namespace lw::codegen
