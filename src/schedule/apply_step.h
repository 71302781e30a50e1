#pragma once

#include "schedule/loop_tree.h"
#include "schedule/step.h"

namespace lw {

// Each rewrites the tree, or throws Error. What several steps decide together is left to check_legal.

// loop_steps.cpp
void apply(LoopTree& tree, const step::Split& split);
void apply(LoopTree& tree, const step::Reorder& reorder);
void apply(LoopTree& tree, const step::Fuse& fuse);
void apply(LoopTree& tree, const step::Skew& skew);
void apply(LoopTree& tree, const step::Vectorize& vectorize);
void apply(LoopTree& tree, const step::Unroll& unroll);
void apply(LoopTree& tree, const step::Parallel& parallel);
void apply(LoopTree& tree, const step::Prefetch& prefetch);

// stage_steps.cpp
void apply(LoopTree& tree, const step::Inline& inlining);
void apply(LoopTree& tree, const step::ComputeAt& compute);
void apply(LoopTree& tree, const step::CacheRead& cache);
void apply(LoopTree& tree, const step::CacheWrite& cache);

// storage_steps.cpp
void apply(LoopTree& tree, const step::StoreAt& store);
void apply(LoopTree& tree, const step::Layout& layout);
void apply(LoopTree& tree, const step::Fold& fold);
void apply(LoopTree& tree, const step::Pack& pack);

/// The value of a step's number, which must lie between the limits, both included.
int64_t number_in(const Expr& number, int64_t lowest, int64_t highest, std::string_view meaning);

/// Refuses a stage with an output whose storage the caller owns.
void require_temporary(const LoopTree& tree, const Stage& stage);

}  // namespace lw
