#pragma once

#include "compiler/lower/program.h"

namespace lw::lower {

/// One program for a CPU that runs `guard`, and then `variant` if the guard holds and `fallback` if not.
/// All three take the same inputs. The guard's one output is a bool; the other two have the same outputs.
Program guarded_program(Program guard, Program variant, Program fallback);

}  // namespace lw::lower
