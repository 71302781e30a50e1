#pragma once

#include "compiler/cycles/chunks.h"
#include "compiler/rules/draft.h"

namespace lw::rules {

/// Whether the number of vectors in a step is a hole.
enum class Width : std::uint8_t { Fixed, Tuned };

/// Puts an untouched stage's loops in memory order and vectorises the innermost: a reduction loop if that is
/// the contiguous one, unless hints say otherwise. Returns the spatial loops outside the vectors and the
/// reduction, outermost first.
std::vector<Symbol> vectorize_in_memory_order(Draft& draft, const Stage& stage, Width width = Width::Fixed);

/// Lays a temporary map out in the order in which one of its loads walks memory.
void store_in_order_of(Draft& draft, const Stage& stage, const Expr& load);

/// Makes the first of some directly nested loops parallel, splitting the last of those so that there are
/// about `chunks` chunks. Returns the loops from the innermost parallel one inward.
std::vector<Symbol> distribute(Draft& draft, Symbol stage, const std::vector<Symbol>& loops, int64_t chunks);

}  // namespace lw::rules
