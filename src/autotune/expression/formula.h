#pragma once

#include <optional>
#include <span>
#include <string>

#include "autotune/expression/syntax.h"

namespace loopwright::autotune {

/// An expression made ready to be evaluated often, from any thread, with Python's meaning.
/// A type error, or an integer past 64 bits, throws Error.
class Formula {
 public:
  /// Each of the expression's free names is among `names`.
  Formula(const Expression& expression, std::span<const std::string> names);

  /// `values` go with `names`. Nothing if it divides by zero.
  [[nodiscard]] std::optional<Value> value(std::span<const Value> values) const;
  /// Whether the value is true. One that divides by zero is not.
  [[nodiscard]] bool holds(std::span<const Value> values) const;
};

}  // namespace loopwright::autotune
