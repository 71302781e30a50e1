#pragma once

#include "compiler/rules/draft.h"

namespace lw::rules {

/// Of a recurrence that has no vectors. The rows' chains of dependences then overlap in the core.
inline constexpr int64_t kJammedRows = 4;
/// Wavefronts pay only for work that takes as long as so many starts of the threads.
inline constexpr double kForksInWavefronts = 100;

/// Cuts directly nested loops into tiles, and puts the loops over those outside. The others keep their names.
std::vector<Symbol> cut_into_tiles(Draft& draft, const std::vector<Symbol>& loops,
                                   const std::vector<Expr>& sizes, std::string_view role);

/// Runs the tiles on each diagonal of a grid at the same time.
void run_in_wavefronts(Draft& draft, Symbol stage, Symbol first, Symbol second, double cycles);

}  // namespace lw::rules
