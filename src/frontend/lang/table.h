#pragma once

#include "frontend/lang/expression_parser.h"

namespace lw::lang {

/// Reads the nested lists of a literal table, and gives a stage with axes d0, d1, ... that selects among
/// them.
Stage read_table(Lexer& lexer, ExpressionParser& expressions, const Token& name, DType type,
                 const Shape& shape);

}  // namespace lw::lang
