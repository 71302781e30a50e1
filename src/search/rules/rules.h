#pragma once

#include "search/rules/draft.h"

namespace lw {

/// A derivation rule looks at one stage. It returns nothing if its condition fails, and otherwise a draft
/// for each way in which it can schedule the stage.
using Rule = std::vector<Draft> (*)(const Draft& draft, const Block& block);

/// Inlines a map that is cheap or read once, and a reduction whose one reader is pointwise.
std::vector<Draft> inline_stage(const Draft& draft, const Block& block);

/// Leaves a recurrence, and a stage with nothing to compute, as written.
std::vector<Draft> skip_stage(const Draft& draft, const Block& block);

/// Computes a stage inside its readers' loops, where that repeats little work.
std::vector<Draft> attach_stage(const Draft& draft, const Block& block);

/// Tiles a reduction over a small window (depthwise convolution, pooling), with the taps unrolled.
std::vector<Draft> tile_window(const Draft& draft, const Block& block);

/// Tiles a reduction for threads, caches and registers, with vectors along a spatial axis.
std::vector<Draft> tile_reduction(const Draft& draft, const Block& block);

/// Tiles a map that reads across the direction in which it writes, through a local copy of each tile.
std::vector<Draft> tile_transposition(const Draft& draft, const Block& block);

/// Takes any other stage: memory order, vectors innermost, threads outermost.
std::vector<Draft> stream_stage(const Draft& draft, const Block& block);

/// Stores each temporary map in the order of what it reads, so that computing it transposes nothing.
void follow_layouts(Draft& draft);

}  // namespace lw
