#pragma once

#include <cstddef>
#include <span>
#include <string>
#include <vector>

#include "schedule/loop_tree.h"
#include "target/target.h"

namespace lw {

/// A scheduled program as the cost models see it: a row for each statement that runs at run time.
struct Features {
  /// Rows of `feature_names().size()` numbers, one after the other.
  std::vector<float> rows;

  [[nodiscard]] std::size_t statements() const;
};

std::span<const std::string> feature_names();

/// Safe to call from several threads. With `cold_weights`, constants come from main memory.
Features extract_features(const LoopTree& tree, const Target& target, bool cold_weights);

}  // namespace lw
