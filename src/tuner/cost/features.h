#pragma once

#include <cstddef>
#include <span>
#include <string>
#include <vector>

#include "compiler/schedule/loop_tree.h"
#include "compiler/target/target.h"

namespace lw::cost {

/// A scheduled program as the cost models see it: a row for each statement that runs at run time.
struct Features {
  /// Rows of `feature_names().size()` numbers, one after the other.
  std::vector<float> rows;

  [[nodiscard]] std::size_t statements() const;
  /// Appends these columns of each row.
  void append_columns(std::span<const std::size_t> columns, std::vector<float>& values) const;
};

/// Stored models name the columns that they read, so a name keeps its meaning for good.
std::span<const std::string> feature_names();
/// Throws Error for a name that no feature has.
std::size_t column_named(std::string_view name);
/// The columns that vary, and only one of any that are equal: the time to train goes with their number.
std::vector<std::size_t> telling_columns(std::span<const Features* const> programs);

/// Safe to call from several threads. With `cold_weights`, constants come from main memory.
Features extract_features(const LoopTree& tree, const Target& target, bool cold_weights);

}  // namespace lw::cost
