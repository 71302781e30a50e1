#pragma once

#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

#include "loopwright/autotune/value.h"

namespace loopwright::autotune {

/// A Python-style expression. A chain of comparisons is an `And` of its links.
struct Expression {
  enum class Kind : std::uint8_t {
    Literal,
    Name,
    // One operand.
    Negate,
    Not,
    // Two operands.
    Add,
    Subtract,
    Multiply,
    Divide,
    FloorDivide,
    Modulo,
    Power,
    Equal,
    NotEqual,
    Less,
    LessEqual,
    Greater,
    GreaterEqual,
    And,
    Or,
  };

  Kind kind = Kind::Literal;
  Value literal;
  std::string name;
  std::vector<Expression> operands;
};

/// Throws Error, with the column and a caret, for bad syntax or text past a limit.
Expression parse_expression(std::string_view text);

/// The free names, each once, in order of appearance. Functions are not among them.
std::vector<std::string> names_in(const Expression& expression);

}  // namespace loopwright::autotune
