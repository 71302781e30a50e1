#pragma once

#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

#include "support/space/api.h"

namespace lw::space {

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
    BitAnd,
    BitOr,
    BitXor,
    ShiftLeft,
    ShiftRight,
    /// The item, then the sequence. `not in` is the `Not` of one.
    In,
    Subscript,
    // One operand.
    Positive,
    Invert,
    /// The condition, the value if it holds, and the value if not.
    Conditional,
    // Any number of operands.
    List,
    Tuple,
    /// Of the function `name`, which has no "math." before it.
    Call,
    /// The list of what its one operand, a `For`, yields.
    Comprehension,
    /// For `name` in the first operand, yields the second: another `For`, an `If`, or an item.
    For,
    /// Yields the second operand if the first holds.
    If,
  };

  Kind kind = Kind::Literal;
  Value literal;
  std::string name;
  std::vector<Expression> operands;
  /// The longest way down to a leaf, which the parser limits so that a walk cannot overflow the stack.
  int height = 0;
};

/// Throws Error, with the column and a caret, for bad syntax or text past a limit.
Expression parse_expression(std::string_view text);

/// The free names, each once, in order of appearance. Functions are not among them.
std::vector<std::string> names_in(const Expression& expression);

}  // namespace lw::space
