#pragma once

#include <functional>

#include "ir/computation.h"

namespace lw {

/// Replaces each load in every stage with what `rule` gives for it.
void rewrite_loads(Computation& computation, const std::function<Expr(const Expr&)>& rule);

/// Removes the stages and inputs on which no output depends.
void remove_unused(Computation& computation);

}  // namespace lw
