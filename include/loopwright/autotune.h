#pragma once

// Tunes any program: see docs/reference/autotune.md.

#include "loopwright/autotune/kernel.h"   // IWYU pragma: export
#include "loopwright/autotune/problem.h"  // IWYU pragma: export
#include "loopwright/autotune/tuner.h"    // IWYU pragma: export
#include "loopwright/error.h"             // IWYU pragma: export
