#pragma once

#include "loopwright/autotune/space.h"

namespace lw::space {

// This room implements the public Space, Range, Value and Count, and speaks of them throughout.
using namespace loopwright::autotune;

}  // namespace lw::space
