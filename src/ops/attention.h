#pragma once

#include <optional>

#include "ops/build.h"

namespace lw::ops {

/// Which keys a query may attend to. Its position is its index plus the keys that precede the queries.
struct Visibility {
  /// Of bools, or of floats to add. It broadcasts to the scores, but hides the keys beyond its last
  /// dimension.
  std::optional<TensorType> mask;
  /// For each member of the batch, how many keys are real. The queries are the last of those.
  std::optional<TensorType> key_counts;
  /// Otherwise, this many keys precede the queries.
  Expr past = 0;
  /// How far before and after its position a query sees.
  std::optional<int64_t> left;
  std::optional<int64_t> right;
};

/// What to add to scores of [batch, heads, queries, keys], with extent 1 where it does not vary. Its operands
/// are those of `mask` and `key_counts` that are given.
Computation attention_bias(const TensorType& scores, const Visibility& visibility);

/// Turns pairs among the first elements of each head: neighbours, or else elements half of them apart. `x`
/// has four dimensions, and the cosines and sines are [batch, positions, pairs].
Computation rotate_pairs(const TensorType& x, const TensorType& angles, size_t position_dimension,
                         bool neighbours);

}  // namespace lw::ops
