#pragma once

#include <map>
#include <optional>
#include "compiler/ir/scalar.h"
#include "support/base/lexer.h"
#include "support/base/symbol.h"

namespace lw::lang {

/// What the left side of a stage says of a result.
struct LaterStage {
  /// Among the tokens.
  size_t position;
  size_t rank;
  /// Nothing unless it is stated.
  std::optional<DType> type;
};

/// The left sides of all the stages in a text, so that a stage can read those that come after it.
class LaterStages {
 public:
  /// Looks ahead from where the lexer stands, and passes over whatever is malformed.
  explicit LaterStages(const Lexer& lexer);

  /// Null unless a stage after this position has a result whose name is this word, perhaps with numbers in
  /// braces.
  [[nodiscard]] const LaterStage* find(std::string_view word, bool is_numbered, size_t position) const;

 private:
  void add_line(const Lexer& lexer, size_t ahead);

  std::multimap<Symbol, LaterStage> results_;
};

}  // namespace lw::lang
