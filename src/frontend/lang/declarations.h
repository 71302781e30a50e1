#pragma once

#include <functional>
#include <map>
#include <optional>
#include <string>
#include <vector>

#include "compiler/ir/computation.h"

namespace lw::lang {

inline constexpr size_t kMaxTensors = 2000;
/// Of an input's dimensions, and of the axes around any expression.
inline constexpr size_t kMaxRank = 64;

/// What a kernel text has declared so far. Errors carry no position.
struct Declarations {
  std::map<std::string, int64_t, std::less<>> sizes;
  Computation computation;
  /// The nodes that derived functions have written out a second time.
  int64_t repeated_nodes = 0;

  // Each validates what it adds, so that a fault can be placed at its line. No strides means row-major.

  void add_input(Symbol name, DType type, Shape shape, Role role, const std::optional<Shape>& strides);
  /// Its outputs start out as temporaries.
  void add_stage(Stage stage, const std::optional<Shape>& strides = std::nullopt);
  void check(const Stage& stage, const std::optional<Shape>& strides = std::nullopt) const;
};

}  // namespace lw::lang
