#pragma once

#include "compiler/target/target.h"
#include "support/base/array.h"

namespace lw::cycles {

/// The chunks to give the threads for this much work: 1 if waking them would cost more than it saves.
int64_t chunks_for(const Target& target, double cycles);

/// Up to twice as many parts, if that gives the threads more even shares of an extent.
int64_t fair_parts(int64_t extent, int64_t parts, const Target& target);

/// A serial loop inside parallel ones. Cutting it into parts makes more chunks.
struct ChunkedLoop {
  /// A last iteration that is partly empty counts for a fraction.
  double iterations = 1;
  double outer_iterations = 1;
  /// The outer iterations, counted whole.
  double outer_chunks = 1;
  bool may_be_cut = true;
  // In cycles.
  double each_iteration = 0;
  double each_chunk = 0;
};

struct Chunking {
  int64_t parts = 1;
  bool is_parallel = false;
  /// Until the last thread is done.
  double cycles = 0;
};

Chunking choose_chunking(const ChunkedLoop& loop, const Target& target);

}  // namespace lw::cycles
