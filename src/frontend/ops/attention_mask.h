#pragma once

#include <optional>

#include "frontend/ops/build.h"

// Scores are [batch, heads..., queries, keys]. Which keys a query sees is worked out from their indices
// wherever it is needed, so nothing is stored for each pair of them.

namespace lw::ops {

/// Which keys a query may attend to. Its position is its index plus the keys that precede the queries.
struct Visibility {
  /// Of bools, or of numbers to add. It broadcasts to the scores.
  std::optional<TensorType> mask;
  /// For each member of the batch, how many keys are real. The queries are the last of those.
  std::optional<TensorType> key_counts;
  /// Otherwise, this many keys precede the queries.
  Expr past = 0;
  /// How far before and after its position a query sees.
  std::optional<int64_t> left;
  std::optional<int64_t> right;

  /// A limit on the right alone leaves every query the first key.
  [[nodiscard]] bool may_hide_all() const { return mask || key_counts || left; }
  [[nodiscard]] bool hides_any() const { return may_hide_all() || right; }
};

/// Adds the mask to the scores, and minus infinity where a key is hidden. Its operands are the scores, and
/// then those of `mask` and `key_counts` that are given.
Computation mask_scores(const TensorType& scores, const Visibility& visibility);

/// Whether each query has all its keys hidden, with extent 1 where that does not vary. Its operands are those
/// of `mask` and `key_counts` that are given.
Computation sees_no_key(const TensorType& scores, const Visibility& visibility);

}  // namespace lw::ops
