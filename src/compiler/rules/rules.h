#pragma once

#include "compiler/rules/draft.h"

namespace lw::rules {

// The built-in rules. derive.cpp puts them in order.

/// Inlines a map that is cheap or read once, and a reduction whose one reader is pointwise.
std::vector<Draft> inline_stage(const Draft& draft, const Block& block);

/// The same, but for a reduction that reuses data, which stays a stage of its own.
std::vector<Draft> inline_map(const Draft& draft, const Block& block);

/// Inlines a small table, and has its readers unroll the axes that index it, so that its elements are
/// literals.
std::vector<Draft> fold_constant_tensor(const Draft& draft, const Block& block);

/// Cuts a long reduction with few results, or one down the rows of an input, into parts, which threads can
/// share.
std::vector<Draft> factor_reduction(const Draft& draft, const Block& block);

/// Tiles every axis of a reduction that reuses data, in the levels of MultiLevelTiler.
std::vector<Draft> tile_multi_level(const Draft& draft, const Block& block);

/// The same for such a reduction and its pointwise reader, which takes the outer two levels.
std::vector<Draft> tile_with_fusion(const Draft& draft, const Block& block);

/// Gives such a reduction a local tile to accumulate in, before it is tiled.
std::vector<Draft> add_cache_stage(const Draft& draft, const Block& block);

/// Leaves a recurrence, and a stage with nothing to compute, as written.
std::vector<Draft> skip_stage(const Draft& draft, const Block& block);

/// Puts a scatter's updates outside the elements that they choose among, so that lowering visits only those.
std::vector<Draft> order_scatter(const Draft& draft, const Block& block);

/// Computes a stage inside its readers' loops, where that repeats little work.
std::vector<Draft> attach_stage(const Draft& draft, const Block& block);

/// The same for a product with small weights whose rows are reduced again, as by a normalisation.
std::vector<Draft> attach_product(const Draft& draft, const Block& block);

/// Runs a product and the transforms around it a batch of rows at a time, so that what passes between them
/// stays in the cache.
std::vector<Draft> tile_chain(const Draft& draft, const Block& block);

/// Tiles a product whose rows come from an earlier product, where both multiply by inputs, and computes every
/// stage before it a few rows at a time.
std::vector<Draft> tile_attention(const Draft& draft, const Block& block);

/// Tiles a window together with the product that makes its image, a band of rows by a block of
/// channels at a time.
std::vector<Draft> tile_fed_window(const Draft& draft, const Block& block);

/// The same for a stage that reduces each row of such a window's results, in the piece that has just made it.
std::vector<Draft> tile_window_totals(const Draft& draft, const Block& block);

/// Tiles a reduction over all the rows of a product, and makes the product a block of channels at a time.
std::vector<Draft> tile_fed_total(const Draft& draft, const Block& block);

/// Tiles a reduction over a small window (pooling, convolution in small groups), with the taps unrolled.
std::vector<Draft> tile_window(const Draft& draft, const Block& block);

/// Tiles a reduction for threads, caches and registers, with vectors along a spatial axis.
std::vector<Draft> tile_reduction(const Draft& draft, const Block& block);

/// Tiles a sum of products with vectors along its reduction, where its results are too narrow to fill them.
std::vector<Draft> tile_inner_products(const Draft& draft, const Block& block);

/// Tiles a map that reads across the direction in which it writes, through a local copy of each tile.
std::vector<Draft> tile_transposition(const Draft& draft, const Block& block);

/// Takes any other stage: memory order, vectors innermost, threads outermost.
std::vector<Draft> stream_stage(const Draft& draft, const Block& block);

/// Stores each temporary map in the order of what it reads, so that computing it transposes nothing.
void follow_layouts(Draft& draft);

}  // namespace lw::rules
