#pragma once

#include <cstdint>
#include <vector>

#include "support/space/condition.h"

namespace lw::space {

/// What a condition implies of an integer parameter X, given those before it: that `factor * X` stands in a
/// relation to `other`. It spares the test of values that cannot pass, and never replaces the test.
struct Clue {
  enum class Relation : std::uint8_t { Divides, IsMultipleOf, AtMost, AtLeast };

  Relation relation;
  /// An integer. Both mention known parameters alone.
  Expression factor;
  Expression other;
  /// Whether the condition's product has further factors that are not known yet.
  bool is_partial = false;
  /// Whether it was read off a quotient in floating point, and so holds only while that is exact.
  bool is_rounded = false;

  [[nodiscard]] bool is_bound() const {
    return relation == Relation::AtMost || relation == Relation::AtLeast;
  }
};

/// `is_known` has a flag for each of `parameters`.
std::vector<Clue> clues_in(const Condition& condition, const std::vector<Parameter>& parameters,
                           size_t unknown, const std::vector<bool>& is_known);

}  // namespace lw::space
