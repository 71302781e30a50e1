#pragma once

#include "compiler/ir/ranges.h"
#include "compiler/lower/program.h"
#include "compiler/schedule/loop_tree.h"
#include "compiler/target/target.h"

namespace lw::lower {

// The passes of lowering, one a file, in the order in which lower.cpp runs them.

/// Refuses what the target has no way to run, such as `parallel` on a GPU.
void check_steps_fit(const LoopTree& tree, const Target& target);

/// Declares the buffers, and parts the stages that run at load time from the rest.
Program build_program(const Computation& computation, const LoopTree& tree, const Target& target);

/// Replaces a loop with its one iteration that can change a sum, where a `select` names that iteration. A
/// reduction that asks of each update whether it is meant for this element thus becomes a scatter.
void pin_loops(Body& body);

/// Simplifies every expression with what the loops and conditions around it establish, and drops what
/// never runs, and loops that run once.
void simplify_stmts(Body& body, const Ranges& ranges = {});

/// Cuts the innermost loop of each recurrence wherever a condition on its indices changes.
void split_cases(Body& body, std::vector<Buffer>& buffers);

/// Makes a version of each register or vector tile for the interior and for each edge, in which the tile's
/// extents are constants and its conditions (padding, say) are decided.
void specialise_tiles(Body& body);

/// Moves an `if` out of the serial loop that it fills, cutting the loop in two if it depends on it.
void partition_loops(Body& body);

// A loop whose extent is still not a constant becomes serial in these three.
void unroll_loops(Body& body);
void tensorize_loops(Body& body, const Target& target, std::vector<Buffer>& buffers);
void vectorize_loops(Body& body, const Target& target);

/// Keeps in registers what an iteration of a recurrence's serial loop stores, and the next few load.
void carry_values(Body& body, std::vector<Buffer>& buffers);

/// Leaves parallel only the outermost run of directly nested parallel loops that can share one counter.
void flatten_parallelism(Body& body);

/// Wraps every offset in a run-time check.
void check_bounds(Body& body, const Program& program);

/// Marks the loads under a `select` that might stray if both of its sides were evaluated.
void guard_loads(Body& body, const Program& program);

/// Chooses between stack and workspace for each local buffer, and sizes the workspace.
void place_buffers(Program& program);

/// The same for a GPU, where it also lays out shared memory. Refuses a launch that is past the device's
/// limits.
void place_buffers(Program& program, const Gpu& gpu);

/// What is known inside a loop, given what is known around it.
Ranges ranges_inside(const For& loop, Ranges around);
/// What is known in one branch of an `if`.
Ranges ranges_where(const Expr& condition, bool value, Ranges around);

/// Where a comparison of indices changes as a variable grows.
struct Turn {
  Expr at;
  bool holds_from_there;
};
/// Nothing unless the comparison is linear in the variable.
std::optional<Turn> turn_of(const Expr& comparison, Symbol variable);

/// A loop with one expression in place of another all through its body.
For replaced(For loop, const Expr& from, const Expr& to);
/// The parts of a loop before and after the turn of a comparison, which is decided in each.
std::pair<For, For> cut_at(const For& loop, const Expr& comparison, const Turn& turn);

/// The part of `split_cases` for conditions and checks that read data. Nothing if a vector loop has none.
std::optional<Body> cut_by_data(const For& loop, const Ranges& ranges, std::vector<Buffer>& buffers);

/// Declares a buffer that stays in registers, named after `like`, and gives the load of its lanes.
Expr add_register(std::vector<Buffer>& buffers, const Expr& like, int lanes);

}  // namespace lw::lower
