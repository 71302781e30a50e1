#pragma once

#include "compiler/schedule/loop_tree.h"
#include "compiler/schedule/step.h"

namespace lw::inline schedule {

// Each rewrites the tree, or throws Error. What several steps decide together is left to check_legal.

// loop_steps.cpp
void apply(LoopTree& tree, const step::Split& split);
void apply(LoopTree& tree, const step::Reorder& reorder);
void apply(LoopTree& tree, const step::Fuse& fuse);
void apply(LoopTree& tree, const step::Peel& peel);
void apply(LoopTree& tree, const step::Vectorize& vectorize);
void apply(LoopTree& tree, const step::Tensorize& tensorize);
void apply(LoopTree& tree, const step::Unroll& unroll);
void apply(LoopTree& tree, const step::Parallel& parallel);
void apply(LoopTree& tree, const step::Prefetch& prefetch);

// affine_steps.cpp
void apply(LoopTree& tree, const step::Skew& skew);
void apply(LoopTree& tree, const step::Shift& shift);
void apply(LoopTree& tree, const step::Transform& transform);

// sibling_steps.cpp
void apply(LoopTree& tree, const step::Merge& merge);
void apply(LoopTree& tree, const step::Pipeline& pipeline);

// compound_steps.cpp: each is a few of the others.
void apply(LoopTree& tree, const step::Tile& tile);
void apply(LoopTree& tree, const step::UnrollAndJam& jam);
void apply(LoopTree& tree, const step::SoftwarePipeline& pipeline);
void apply(LoopTree& tree, const step::ParallelBlocks& blocks);
void apply(LoopTree& tree, const step::ParallelRoundRobin& turns);
/// Moves a loop inside all others of its stage but a vector loop.
void move_innermost(LoopTree& tree, Symbol name);

// rfactor.cpp
void apply(LoopTree& tree, const step::Rfactor& rfactor);

// stage_steps.cpp
void apply(LoopTree& tree, const step::Inline& inlining);
void apply(LoopTree& tree, const step::CacheRead& cache);
void apply(LoopTree& tree, const step::CacheWrite& cache);
void apply(LoopTree& tree, const step::Retype& retype);

// compute_at.cpp
void apply(LoopTree& tree, const step::ComputeAt& compute);
void apply(LoopTree& tree, const step::ComputeSliding& compute);
void apply(LoopTree& tree, const step::ComputeShared& compute);

// cache_operand.cpp
void apply(LoopTree& tree, const step::CacheOperand& cache);

// storage_steps.cpp
void apply(LoopTree& tree, const step::StoreAt& store);
void apply(LoopTree& tree, const step::Layout& layout);
void apply(LoopTree& tree, const step::Fold& fold);
void apply(LoopTree& tree, const step::Pack& pack);
void apply(LoopTree& tree, const step::PadRows& pad);

// recurrence_steps.cpp
void apply(LoopTree& tree, const step::Hoist& hoist);
void apply(LoopTree& tree, const step::Precompute& precompute);

// gpu_steps.cpp
void apply(LoopTree& tree, const step::BindBlocks& bind);
void apply(LoopTree& tree, const step::BindThreads& bind);
void apply(LoopTree& tree, const step::BindVirtual& bind);
void apply(LoopTree& tree, const step::Cooperate& cooperate);
void apply(LoopTree& tree, const step::DoubleBuffer& buffer);

/// The value of a step's number, which must lie between the limits, both included.
int64_t number_in(const Expr& number, int64_t lowest, int64_t highest, std::string_view meaning);

/// Refuses a stage with an output whose storage the caller owns.
void require_temporary(const LoopTree& tree, const Stage& stage);

}  // namespace lw::inline schedule
