#include "support/base/lexer.h"

#include <gmock/gmock.h>

#include "support/base/error_text.h"

namespace lw::inline base {
namespace {

using Kind = Token::Kind;

/// The error for the first token that is not a name.
std::string refusal_of(std::string_view text) {
  return error_text([&] {
    Lexer lexer(text, "t");
    while (lexer.sees(Kind::Name)) lexer.take();
    lexer.fail_at(lexer.peek(), "no");
  });
}

TEST(Lexer, TellsARangeFromAFraction) {
  Lexer lexer("1..64 a.b..c 1. .5", "t");
  std::vector<std::string_view> tokens;
  while (!lexer.sees(Kind::EndOfLine)) tokens.push_back(lexer.take().text);
  EXPECT_THAT(tokens, testing::ElementsAre("1", "..", "64", "a.b", "..", "c", "1.", ".5"));
}

TEST(Lexer, TheCaretFollowsTabs) { EXPECT_EQ(refusal_of("\ta \t1 b"), "t:1:5: no\n\ta \t1 b\n\t  \t^"); }

TEST(Lexer, TheExcerptLeavesOutAByteOrderMarkAndLineEndings) {
  EXPECT_EQ(refusal_of("\xEF\xBB\xBFx 1\r\ny"), "t:1:3: no\nx 1\n  ^");
  EXPECT_EQ(refusal_of("# größe\r\n\rx 1\ry"), "t:3:3: no\nx 1\n  ^");
}

TEST(Lexer, ALineEndsBeforeItsComment) {
  EXPECT_EQ(refusal_of("a # größe, 大小\nb"), "t:1:3: no\na # größe, 大小\n  ^");
  EXPECT_EQ(refusal_of(" # 大小"), "t:1:2: no\n # 大小\n ^");
}

TEST(Lexer, TheExcerptIsSafeToPrint) {
  // An escape, a C1 control, a stray byte, an overlong form, a surrogate and a cut character.
  EXPECT_EQ(refusal_of("1 # \x1B[0m \xC2\x9B \xFF \xC0\x80 \xED\xA0\x80 \xE5\xA4"),
            "t:1:1: no\n1 # ?[0m ?? ? ?? ??? ??\n^");
}

TEST(Lexer, ALongLineIsClippedRoundTheCaret) {
  const std::string name(500, 'a');
  EXPECT_EQ(refusal_of(name + " 1 " + name),
            fmt::format("t:1:502: no\n...{} 1 {}...\n{}^", name.substr(0, 99), name.substr(0, 78),
                        std::string(103, ' ')));
}

}  // namespace
}  // namespace lw::inline base
