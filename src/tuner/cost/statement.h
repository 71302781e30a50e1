#pragma once

#include <vector>

#include "compiler/schedule/loop_tree.h"
#include "tuner/cost/motion.h"
#include "tuner/cost/operations.h"

namespace lw::cost {

constexpr double kLineBytes = 64;

/// A loop of more than one iteration, as the guards leave it.
struct Level {
  const Loop* loop;
  double extent;
  /// The share of its runs that a guard cuts short, and their iterations.
  double short_share = 0;
  double short_extent = 0;
  /// The work in its last iteration, as a share of that in the others.
  double last_weight = 1;

  /// The mean iterations of a run.
  [[nodiscard]] double trips() const { return extent - (short_share * (extent - short_extent)); }
};

/// Whether the loop leaves no branch in the code.
inline bool is_straight(const Level& level) {
  const LoopKind kind = level.loop->kind;
  return kind == LoopKind::Unrolled || kind == LoopKind::Vector || kind == LoopKind::Tensorized;
}

/// Reads or writes of one tensor that move alike.
struct Access {
  struct Along {
    bool moves = false;
    /// In elements.
    double stride = 0;
    /// The distinct elements and cache lines that this loop and those inside it touch.
    double elements = 1;
    double lines = 1;
  };

  Symbol tensor;
  double element_bytes = 4;
  bool reads = false;
  bool writes = false;
  /// Whether it happens once for a whole reduction, and not at each step.
  bool is_at_end = false;
  bool is_constant = false;
  bool is_in_panels = false;
  /// How many loads of the statement it stands for.
  double copies = 1;
  /// For each level, and one more for the inside of them all.
  std::vector<Along> levels;
};

/// A block that runs at run time, in numbers.
struct Statement {
  const Block* block;
  std::vector<Level> levels;
  /// How many levels belong to other stages, and how many lie around its storage.
  size_t attach_depth = 0;
  size_t storage_depth = 0;
  /// For each depth, how often it is entered. The last is how often the statement runs.
  std::vector<double> entries;
  /// One step, with a reduction's combiner; and what follows a reduction.
  Operations step;
  Operations epilogue;
  /// The most cache lines first.
  std::vector<Access> accesses;
  /// Of one copy of its outputs' storage.
  double stored_elements = 0;
  double stored_bytes = 0;
  bool is_scratch = false;
  /// Whether its storage keeps only the last few steps of an axis.
  bool is_folded = false;
  /// Whether it is computed in no other stage's loops.
  bool is_root = false;
  /// The iterations of the innermost loop that prefetches for it; 0 if none does.
  double prefetch_span = 0;

  [[nodiscard]] double iterations() const { return entries.back(); }
  /// The bytes of the lines that the levels from `depth` on touch.
  [[nodiscard]] double working_set(size_t depth) const;
};

/// In program order, without those that run at load or never. They point into the tree.
std::vector<Statement> statements_of(const LoopTree& tree);

}  // namespace lw::cost
