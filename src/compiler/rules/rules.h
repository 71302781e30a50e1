#pragma once

#include "compiler/rules/draft.h"

// The built-in rules. derive.cpp puts them in order.

namespace lw::rules {

// These prepare the stages, before any has its loops scheduled.

/// Inlines a map that is cheap or read once, and a reduction whose one reader is pointwise.
std::vector<Draft> inline_stage(const Draft& draft, const Block& block);

/// The same, but a map that would be computed twice stays, so that a hole can decide on it.
std::vector<Draft> inline_without_repeats(const Draft& draft, const Block& block);

/// The same, but for a reduction that reuses data, which stays a stage of its own.
std::vector<Draft> inline_map(const Draft& draft, const Block& block);

/// Inlines a small table, and has its readers unroll the axes that index it, so that its elements are
/// literals.
std::vector<Draft> fold_constant_tensor(const Draft& draft, const Block& block);

/// Stores each temporary in the order of what it reads, so that computing it transposes nothing.
void follow_layouts(Draft& draft);

/// Inlines the padding of a window, unless the code for its edges would cost more than a copy.
std::vector<Draft> inline_padding(const Draft& draft, const Block& block);

/// Has a map read the constants that it would gather from tables that are made at load time.
std::vector<Draft> tabulate_constants(const Draft& draft, const Block& block);

// These schedule the loops.

/// Takes the last stage of a group of recurrences, and schedules them all.
std::vector<Draft> schedule_recurrence(const Draft& draft, const Block& block);

/// Gives the threads the rows of a reduction whose ranges come from data.
std::vector<Draft> schedule_sparse(const Draft& draft, const Block& block);

/// Leaves a recurrence that runs at load, and a stage with nothing to compute, as written.
std::vector<Draft> skip_stage(const Draft& draft, const Block& block);

/// Cuts a reduction into parts that threads can share: one with few results, one down the rows of an input,
/// or a scatter.
std::vector<Draft> factor_reduction(const Draft& draft, const Block& block);

/// Takes any stage. It chooses the producers to fuse with the stage, tiles it for them, and adds its leaf.
std::vector<Draft> tile_and_fuse(const Draft& draft, const Block& block);

/// Computes a stage inside the loops that its readers offer, and adds its leaf.
std::vector<Draft> place_producer(const Draft& draft, const Block& block);

/// Tiles every axis of a reduction that reuses data, in the levels of MultiLevelTiler.
std::vector<Draft> tile_multi_level(const Draft& draft, const Block& block);

/// The same for such a reduction and its pointwise reader, which takes the outer two levels.
std::vector<Draft> tile_with_fusion(const Draft& draft, const Block& block);

/// Gives such a reduction a local tile to accumulate in, before it is tiled.
std::vector<Draft> add_cache_stage(const Draft& draft, const Block& block);

// What several of them use.

/// Plans the groups of all stages that are still to be scheduled, and sets the draft's estimate.
void plan_groups(Draft& draft);

/// Keeps a tile to whole panels of an axis, since a vector that straddled two would be gathered.
void keep_panels_whole(Draft& draft, const Expr& tile, const std::pair<Axis, Expr>& panels);

/// How often each element of a map would be computed if it were inlined.
double times_read(const std::vector<PlacedBlock>& readers, const Stage& stage);

}  // namespace lw::rules
