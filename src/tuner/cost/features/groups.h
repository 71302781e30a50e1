#pragma once

#include "compiler/target/target.h"
#include "tuner/cost/features/row.h"
#include "tuner/cost/statement.h"

namespace lw::cost {

// Each function adds the same columns for every statement.

// Ansor's groups.
void add_arithmetic(Row& row, const Statement& statement);
void add_annotations(Row& row, const Statement& statement, bool is_gpu);
void add_buffers(Row& row, const Statement& statement);
void add_intensity(Row& row, const Statement& statement);
void add_allocation(Row& row, const Statement& statement);
void add_nest(Row& row, const Statement& statement);

/// What recurrences and fused stages add: dependences, and storage that is used again.
void add_order(Row& row, const Statement& statement);

/// Of the graph of the tensors that the program keeps, whatever their shapes. The same for all its
/// statements.
void add_graph(Row& row, const LoopTree& tree);

// The rest also estimate cycles, which the features of the whole program add up.

struct TileCycles {
  /// Of all the statement's instructions, on one core.
  double expected;
  /// If it did nothing twice, with full vectors and no waiting.
  double ideal;
};
TileCycles add_tile(Row& row, const Statement& statement, const Target& target);

/// Returns the cycles in which one core could move the statement's data.
double add_caches(Row& row, const Statement& statement, const Target& target, bool cold_weights);

struct ThreadUse {
  /// Over one thread, given how the chunks fall.
  double speedup;
  /// Spent in starting parallel loops and claiming chunks.
  double overhead_cycles;
};
ThreadUse add_threads(Row& row, const Statement& statement, const Target& target, double cycles);

/// Of one statement and its launch; zeros without a GPU. Returns its equal share of the launch's cycles.
double add_device(Row& row, std::span<const Statement> statements, size_t position,
                  const std::optional<Gpu>& gpu);

}  // namespace lw::cost
