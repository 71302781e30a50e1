#pragma once

#include <optional>
#include "compiler/ir/expr.h"

namespace lw::graph {

// Exporters work sizes out in floats and in narrow integers. Wherever that is exact, the same formula in i64
// is one whose range is known, and that can be compared with others.

/// The same formula, with as much of it in i64 as is sure to give the same value.
Expr in_whole_numbers(const Expr& formula);

/// A formula of any type as one of i64, if it is always a whole number.
std::optional<Expr> as_whole_number(const Expr& formula);

}  // namespace lw::graph
