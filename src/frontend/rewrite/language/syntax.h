#pragma once

#include <functional>
#include <memory>
#include <vector>

#include "frontend/rewrite/language/type.h"
#include "support/base/lexer.h"

// The grammar of expressions, sizes and types.

namespace lw::rise {

/// A Lexer for RISE, which counts how deeply its reader has descended. The text must outlive it.
class Reader : public Lexer {
 public:
  Reader(std::string_view text, std::string_view origin);

  /// Refuses to go deeper than a limit.
  template <typename Read>
  auto nested(Read read) {
    if (++depth_ > kMostNesting)
      fail_at(peek(), "the text is nested deeper than the limit of {}", kMostNesting);
    auto result = read();
    --depth_;
    return result;
  }

  /// Takes a word that goes on with a statement, even from the start of the next line, or to the next line.
  bool accept_word(std::string_view word);
  /// One that is neither a keyword nor starts with `?`.
  const Token& expect_name(std::string_view what);
  /// After any line break.
  void expect_end();

 private:
  static constexpr int kMostNesting = 200;
  int depth_ = 0;
};

/// An expression as it is written. Operators and pairs are applications of primitives.
struct Syntax {
  enum class Kind : std::uint8_t { Name, Primitive, Number, List, Function, Application };

  Kind kind;
  Token token;
  /// A name, a primitive's, or a function's parameter.
  std::string_view name;
  /// A list's items, a function's body, or a function and then its arguments.
  std::vector<Syntax> parts;
};

Syntax read_expression(Reader& reader);
/// The parameters, `arrow` and the body of a function that may have no parameters.
Syntax read_function(Reader& reader, std::string_view arrow);

using IsSizeName = std::function<bool(Symbol)>;

int64_t integer_of(const Lexer& lexer, const Token& token);
Size read_size(Reader& reader, const IsSizeName& is_size);
Type read_type(Reader& reader, const IsSizeName& is_size);

}  // namespace lw::rise
