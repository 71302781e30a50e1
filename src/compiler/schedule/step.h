#pragma once

#include <string>
#include <variant>
#include <vector>

#include "compiler/ir/expr.h"

namespace lw::inline schedule {

/// Each step's `syntax` lists its text in order: keywords and punctuation as strings, then its fields,
/// which are names (Symbol), numbers (Expr), comma-separated lists of either, or words (std::string). The
/// printer, the parser and the filling of holes all walk that one description. A number is a constant in a
/// Schedule, and may name holes in a Sketch. A stage's loops start out named `stage.axis`; dimensions count
/// from 0.
namespace step {

/// The factor need not divide the loop's extent.
struct Split {
  Symbol loop;
  Expr factor = 1;
  Symbol outer;
  Symbol inner;
  void syntax(auto& text) { text("split", loop, "by", factor, "into", outer, ",", inner); }
};

/// Puts the loops, outermost first, in the places that they hold between them.
struct Reorder {
  std::vector<Symbol> loops;
  void syntax(auto& text) { text("reorder", loops); }
};

/// Joins directly nested loops, outermost first.
struct Fuse {
  std::vector<Symbol> loops;
  Symbol fused;
  void syntax(auto& text) { text("fuse", loops, "into", fused); }
};

/// Makes `loop` count `loop + factor * outer`.
struct Skew {
  Symbol loop;
  Expr factor = 1;
  Symbol outer;
  void syntax(auto& text) { text("skew", loop, "by", factor, "along", outer); }
};

/// Replaces reads of a stage by its definition. A reduction moves into its one pointwise reader, which
/// then works on the finished accumulators.
struct Inline {
  Symbol stage;
  void syntax(auto& text) { text("inline", stage); }
};

/// Computes and stores, in each iteration of `loop`, just the part of a stage that the iteration reads.
struct ComputeAt {
  Symbol stage;
  Symbol loop;
  void syntax(auto& text) { text("compute", stage, "at", loop); }
};

/// As ComputeAt, but an iteration computes only what the one before it has not. The rest is kept in a ring.
struct ComputeSliding {
  Symbol stage;
  Symbol loop;
  void syntax(auto& text) { text("compute_sliding", stage, "at", loop); }
};

/// Moves a stage's storage out to a loop around its computation.
struct StoreAt {
  Symbol stage;
  Symbol loop;
  void syntax(auto& text) { text("store", stage, "at", loop); }
};

/// Stores a stage's dimensions in this order, slowest first.
struct Layout {
  Symbol stage;
  std::vector<Expr> order;
  void syntax(auto& text) { text("layout", stage, "as", order); }
};

/// Stores a stage's elements in another type, which must hold all of its values.
struct Retype {
  Symbol stage;
  std::string type;
  void syntax(auto& text) { text("retype", stage, "as", type); }
};

/// Keeps only the last `size` slices of a dimension, in a ring.
struct Fold {
  Symbol stage;
  Expr dimension = 0;
  Expr size = 1;
  void syntax(auto& text) { text("fold", stage, "dim", dimension, "to", size); }
};

/// Adds a stage that copies a tensor, with axes d0, d1, ..., and makes `reader` read the copy.
struct CacheRead {
  Symbol tensor;
  Symbol reader;
  Symbol copy;
  void syntax(auto& text) { text("cache_read", tensor, "in", reader, "as", copy); }
};

/// Accumulates a reduction in a local tile, which is written to the stage's storage once.
struct CacheWrite {
  Symbol stage;
  void syntax(auto& text) { text("cache_write", stage); }
};

/// Stores a stage in panels: `width` consecutive elements of a dimension lie innermost, and the rest of that
/// dimension stays where the layout has it. On a copy of a constant, this packs it at load time. Packing
/// another dimension afterwards interleaves that one inside the panels.
struct Pack {
  Symbol stage;
  Expr dimension = 0;
  Expr width = 1;
  void syntax(auto& text) { text("pack", stage, "dim", dimension, "by", width); }
};

/// During each iteration of `loop`, fetches into the cache what the next one reads of a tensor.
struct Prefetch {
  Symbol tensor;
  Symbol loop;
  void syntax(auto& text) { text("prefetch", tensor, "at", loop); }
};

/// Runs an innermost loop as one or more whole vectors.
struct Vectorize {
  Symbol loop;
  void syntax(auto& text) { text("vectorize", loop); }
};

/// Runs a reduction loop, and the tile of unrolled rows and vector columns inside it, as instructions that
/// each do a small matrix product. On a target without them, the loops run as they are written.
struct Tensorize {
  Symbol loop;
  std::string instruction;
  void syntax(auto& text) { text("tensorize", loop, "with", instruction); }
};

struct Unroll {
  std::vector<Symbol> loops;
  void syntax(auto& text) { text("unroll", loops); }
};

/// Directly nested parallel loops share out their iterations as one.
struct Parallel {
  std::vector<Symbol> loops;
  void syntax(auto& text) { text("parallel", loops); }
};

/// Splits each loop `L` into `L.o` and `L.i`, and puts all the outer loops round all the inner ones.
struct Tile {
  std::vector<Symbol> loops;
  std::vector<Expr> sizes;
  void syntax(auto& text) { text("tile", loops, "by", sizes); }
};

/// Runs the first and the last iterations as loops of their own.
struct Peel {
  Symbol loop;
  Expr first = 0;
  Expr last = 0;
  void syntax(auto& text) { text("peel", loop, "first", first, "last", last); }
};

/// Splits off an unrolled loop `loop.jam`, and moves it inside all others but a vector loop.
struct UnrollAndJam {
  Symbol loop;
  Expr factor = 1;
  void syntax(auto& text) { text("unroll_and_jam", loop, "by", factor); }
};

/// Overlaps `depth` iterations: each stage that feeds the loop runs for all of them before the next starts.
struct SoftwarePipeline {
  Symbol loop;
  Expr depth = 1;
  void syntax(auto& text) { text("software_pipeline", loop, "by", depth); }
};

/// Adds a parallel loop `loop.part`, each iteration of which takes one run of consecutive iterations.
struct ParallelBlocks {
  Symbol loop;
  Expr parts = 1;
  void syntax(auto& text) { text("parallel_blocks", loop, "over", parts); }
};

/// Adds a parallel loop `loop.part`, whose iterations take those of `loop` in turn.
struct ParallelRoundRobin {
  Symbol loop;
  Expr parts = 1;
  void syntax(auto& text) { text("parallel_round_robin", loop, "over", parts); }
};

/// Multiplies the counters of directly nested loops by an integer matrix of determinant 1 or -1, given by
/// rows.
struct Transform {
  std::vector<Symbol> loops;
  std::vector<Expr> matrix;
  void syntax(auto& text) { text("transform", loops, "by", matrix); }
};

/// Makes a loop start after `delay` empty iterations.
struct Shift {
  Symbol loop;
  Expr delay = 0;
  void syntax(auto& text) { text("shift", loop, "by", delay); }
};

/// Fuses sibling loops: the body of `earlier` joins that of `later`, ahead of it.
struct Merge {
  Symbol earlier;
  Symbol later;
  void syntax(auto& text) { text("merge", earlier, "into", later); }
};

/// Runs the stages of a merged loop on different cores, which meet after each iteration.
struct Pipeline {
  Symbol loop;
  void syntax(auto& text) { text("pipeline", loop); }
};

/// Cuts a reduction loop into `parts` runs, which a new stage reduces along its first axis, `part`.
struct Rfactor {
  Symbol loop;
  Expr parts = 1;
  Symbol partial;
  void syntax(auto& text) { text("rfactor", loop, "in", parts, "as", partial); }
};

/// Adds a stage that holds an operand, the part of the reader's value that reads `tensor`. The stage has an
/// axis d0, d1, ... for each of the reader's loops that the operand depends on: after fusing, a convolution's
/// is a matrix.
struct CacheOperand {
  Symbol tensor;
  Symbol reader;
  Symbol copy;
  void syntax(auto& text) { text("cache_operand", tensor, "in", reader, "as", copy); }
};

/// Leaves a gap after each run of a stage's fastest dimension, which moves the next run to other banks.
struct PadRows {
  Symbol stage;
  Expr elements = 0;
  void syntax(auto& text) { text("pad_rows", stage, "by", elements); }
};

/// Reads what a recurrence needs of a tensor all through `loop` once, just before it, into a new stage. The
/// loop may then overwrite those elements.
struct Hoist {
  Symbol tensor;
  Symbol loop;
  Symbol copy;
  void syntax(auto& text) { text("hoist", tensor, "from", loop, "as", copy); }
};

/// Takes the terms of a recurrence's reduction that need nothing from an iteration of `loop`, and has a new
/// stage reduce them at the start of that iteration, for all its points at once.
struct Precompute {
  Symbol stage;
  Symbol loop;
  Symbol early;
  void syntax(auto& text) { text("precompute", stage, "at", loop, "as", early); }
};

/// Runs each iteration in a block of its own.
struct BindBlocks {
  std::vector<Symbol> loops;
  void syntax(auto& text) { text("bind_blocks", loops); }
};

/// Runs each iteration in a thread of the block. Neighbouring threads differ in the innermost such loop.
/// Those of a reduction loop each reduce a part, and then combine their results.
struct BindThreads {
  std::vector<Symbol> loops;
  void syntax(auto& text) { text("bind_threads", loops); }
};

/// Has each thread do the work of several in lockstep: the loops are unrolled inside all others but a vector
/// loop.
struct BindVirtual {
  std::vector<Symbol> loops;
  void syntax(auto& text) { text("bind_virtual", loops); }
};

/// As ComputeAt, but for what all the threads of a block read, and into the memory that they share.
struct ComputeShared {
  Symbol stage;
  Symbol loop;
  void syntax(auto& text) { text("compute_shared", stage, "at", loop); }
};

/// Deals a shared stage's points out to the block's threads, up to `width` at a time along its innermost
/// loop. A reduction with fewer results than threads deals out its steps instead.
struct Cooperate {
  /// Unrolled, a thread's loads are all under way at once.
  static constexpr int64_t kMostUnrolledTurns = 16;

  Symbol stage;
  Expr width = 1;
  void syntax(auto& text) { text("cooperate", stage, "by", width); }
};

/// Fetches a shared stage's values for the next iteration while this one's are in use.
struct DoubleBuffer {
  Symbol stage;
  void syntax(auto& text) { text("double_buffer", stage); }
};

}  // namespace step

using Step =
    std::variant<step::Split, step::Reorder, step::Fuse, step::Skew, step::Inline, step::ComputeAt,
                 step::StoreAt, step::Layout, step::Fold, step::CacheRead, step::CacheWrite, step::Pack,
                 step::Prefetch, step::Vectorize, step::Unroll, step::Parallel, step::Tile, step::Peel,
                 step::UnrollAndJam, step::SoftwarePipeline, step::ParallelBlocks, step::ParallelRoundRobin,
                 step::Transform, step::Shift, step::Merge, step::Pipeline, step::Rfactor, step::CacheOperand,
                 step::PadRows, step::BindBlocks, step::BindThreads, step::BindVirtual, step::ComputeShared,
                 step::Cooperate, step::DoubleBuffer, step::ComputeSliding, step::Tensorize, step::Retype,
                 step::Hoist, step::Precompute>;

/// How to run a computation. With no steps, each stage runs in turn as plain nested loops.
using Schedule = std::vector<Step>;

std::string to_text(const Step& step);
/// One step a line.
std::string to_text(const Schedule& schedule);

}  // namespace lw::inline schedule
