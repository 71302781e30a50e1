#pragma once

#include <array>
#include <cstdint>
#include <span>
#include <vector>

#include "compiler/ir/expr.h"

namespace lw::cost {

/// What some expressions do when they are evaluated once.
struct Operations {
  enum Kind : std::uint8_t { MultiplyAdd, Add, Multiply, Divide, Compare, Math, Other, Kinds };

  std::array<double, Kinds> floats{};
  /// Indices included.
  std::array<double, Kinds> integers{};
  double logic = 0;
  double selects = 0;
  /// Roughly the instructions on values, which leaves out indices and conditions on them.
  double instructions = 0;
  /// The distinct loads.
  std::vector<Expr> loads;

  /// A multiply-add is two.
  [[nodiscard]] double flops() const;
};

/// Counts each shared node once.
Operations operations_in(std::span<const Expr> exprs);

}  // namespace lw::cost
