#pragma once

#include <vector>

#include "compiler/rules/draft.h"

// The built-in rules for a GPU. derive.cpp puts them in order. Each stage left at the root is one launch.

namespace lw::rules {

/// Inlines what `inline_stage` does, and all padding: a thread tests a condition in less time than a launch
/// takes.
std::vector<Draft> inline_on_gpu(const Draft& draft, const Block& block);

/// Gives each thread its own sequence of a recurrence.
std::vector<Draft> spread_recurrence(const Draft& draft, const Block& block);

/// Gives each thread one result of a reduction whose ranges come from data.
std::vector<Draft> spread_sparse(const Draft& draft, const Block& block);

/// Tiles a product, or a convolution as one, in the levels SSSRRSRS, with both operands read through shared
/// memory. If its results are too few for the device, a second draft cuts the reduction into parts.
std::vector<Draft> tile_for_blocks(const Draft& draft, const Block& block);

/// Gives each row a block, if the stage reads totals of its rows, as a softmax or a normalisation does.
std::vector<Draft> give_rows_blocks(const Draft& draft, const Block& block);

/// Computes a stage in the shared memory of such blocks, unless that repeats work.
std::vector<Draft> share_in_block(const Draft& draft, const Block& block);

/// Cuts a reduction with too few results for the device's multiprocessors into parts.
std::vector<Draft> factor_for_blocks(const Draft& draft, const Block& block);

/// Deals the steps of a long reduction out to the threads of a block.
std::vector<Draft> reduce_across_threads(const Draft& draft, const Block& block);

/// Takes any other stage: a thread for each element or small vector, in memory order.
std::vector<Draft> spread_stage(const Draft& draft, const Block& block);

}  // namespace lw::rules
