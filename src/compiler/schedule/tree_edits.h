#pragma once

#include "compiler/ir/traverse.h"
#include "compiler/schedule/loop_tree.h"

namespace lw::inline schedule {

// What the steps have in common. Each `require_` throws Error.

/// Rewrites the bindings and guards of every block inside a loop.
void substitute_inside(Loop& loop, const Substitution& values);

/// Keeps a loop's body from running where `guard` is negative.
void add_guard(LoopTree& tree, Loop& loop, const Expr& guard);

/// Gives serial loops another kind.
void mark(LoopTree& tree, const std::vector<Symbol>& names, LoopKind kind);

/// Refuses a loop with a mark that reshaping it would lose.
void require_plain(const Loop& loop);
void require_no_sliding(const Loop& loop);
void require_unused(const LoopTree& tree, Symbol name);
/// Refuses a loop of `a * b` iterations if that is too many.
void require_size(int64_t a, int64_t b);
/// Refuses a stage whose loops would lose earlier steps if they were built anew.
void require_untouched(const PlacedBlock& placed);

/// The loops from the outermost of the named ones to the innermost, which must be directly nested.
std::vector<Loop*> chain_through(LoopTree& tree, const std::vector<Symbol>& names);
/// The named loops, which must be plain, and directly nested in that order.
std::vector<Loop*> exact_chain(LoopTree& tree, const std::vector<Symbol>& names);

/// The first child of `loop` that holds a block for which `wanted` is true.
std::vector<TreeNode>::iterator child_with(Loop& loop, const std::function<bool(const Block&)>& wanted);
std::vector<TreeNode>::iterator nest_of(Loop& loop, Symbol stage);

/// Takes a temporary stage, and its storage, out of the tree's root.
Block take_block(LoopTree& tree, Symbol name);

/// `make_nest`, refusing loop names that are taken.
TreeNode nest_with_new_names(const LoopTree& tree, Block block, const Shape& extents);

/// Refuses to make a copy of a tensor just ahead of `reader`'s nest, unless it is whole by then.
void require_whole_before(const LoopTree& tree, Symbol tensor, Symbol reader);

/// Declares a tensor that is stored whole and row-major.
void add_temporary(LoopTree& tree, const Tensor& tensor);

}  // namespace lw::inline schedule
