#pragma once

#include <gtest/gtest.h>

#include "frontend/rewrite/language/interpreter.h"
#include "frontend/rewrite/rewriter.h"

namespace lw::rise {

/// A program over inputs of unequal sizes: vectors u, v of n; A of m x k; B of k x n; P of m x n.
Source program(std::string_view expression, std::string_view more = "");

/// On small integers, with which floats are exact in any order.
Datum value_of(const Term& term, const Source& source);

/// Its computation gives what the term means, and so does the code of its schedule if `compiles`.
::testing::AssertionResult lowers_right(const Term& term, const Source& source, bool compiles = true);

/// The stages' loops, joined by "; ".
std::string loops_of(const Term& term, const Source& source);

}  // namespace lw::rise
