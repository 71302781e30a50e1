#pragma once

#include "compiler/rules/draft.h"

namespace lw::rules {

/// Whether threads share a stage. That is a hole where the stage takes about as long as waking them does.
Expr uses_threads(Draft& draft, Symbol stage, double cycles, bool suggested);

/// Makes the first of some directly nested loops parallel, splitting the last of those so that there are
/// about `chunks` chunks. Returns a loop of which one iteration is a whole chunk, or a part of one.
std::optional<Symbol> distribute(Draft& draft, Symbol stage, const std::vector<Symbol>& loops, double cycles,
                                 int64_t chunks);
std::optional<Symbol> distribute(Draft& draft, Symbol stage, const std::vector<Symbol>& loops, double cycles);

}  // namespace lw::rules
