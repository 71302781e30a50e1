#pragma once

#include <memory>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "support/space/expression/syntax.h"

namespace lw::space {

/// An expression made ready to be evaluated often, from any thread, with Python's meaning.
/// A type error, an integer past 64 bits, or work past a limit throws Error. Copies are cheap.
class Formula {
 public:
  /// Each of the expression's free names is among `names`.
  Formula(const Expression& expression, std::span<const std::string> names);

  /// `values` go with `names`. Nothing if it divides by zero.
  [[nodiscard]] std::optional<Value> value(std::span<const Value> values) const;
  /// Whether the value is true. One that divides by zero is not.
  [[nodiscard]] bool holds(std::span<const Value> values) const;
  /// The items of a list, tuple or range. Throws Error for any other value, and if it divides by zero.
  [[nodiscard]] std::vector<Value> items(std::span<const Value> values) const;

 private:
  struct Code;
  std::shared_ptr<const Code> code_;
};

}  // namespace lw::space
