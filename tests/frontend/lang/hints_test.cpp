#include <gmock/gmock.h>

#include "compiler/ir/printer.h"
#include "frontend/lang/parse.h"
#include "support/base/error.h"

namespace lw::lang {
namespace {

using ::testing::AllOf;
using ::testing::EndsWith;
using ::testing::HasSubstr;
using ::testing::StartsWith;
using ::testing::ThrowsMessage;

constexpr std::string_view kKernel = R"(input A: f32[40, 50]
P[i < 40, j < 50] = A[i, j] + 1.0
S[i < 40] = sum(k < 50) P[i, k]
top, at[i < 40] = reduce(k < 50) (P[i, k], k) from (-inf, 0) with (a, ai), (b, bi) => (max(a, b), select(a < b, bi, ai))
R[i < 40]: f32 = select(i >= 1, R[i - 1], 0.0) + S[i]
output Y[i < 40] = R[i] + top[i]
)";

Computation hinted(std::string_view hints) { return parse_computation(fmt::format("{}{}", kKernel, hints)); }

TEST(Hints, PrintAndParseBack) {
  const std::string hints =
      "hint S vectorize i\nhint S unroll k\nhint P inline\nhint top unroll k\nhint R root\n";
  EXPECT_EQ(to_text(hinted(hints)), to_text(hinted("")) + hints);
  EXPECT_THAT(to_text(hinted("hint at root")), EndsWith("hint top root\n"));
}

TEST(Hints, TakeCanonicalNamesAndOrder) {
  const std::string text =
      to_text(with_canonical_names(hinted("hint S unroll k\nhint P root\nhint S vectorize i")));
  EXPECT_THAT(text, EndsWith("hint t0 root\nhint t1 vectorize i0\nhint t1 unroll k0\n"));
  EXPECT_EQ(to_text(parse_computation(text)), text);
}

TEST(Hints, TheWordStaysFreeAsAName) {
  const Computation computation = parse_computation(
      "size root = 4\nhint[unroll < root] = unroll\nhint hint unroll unroll\noutput inline[hint < 4] = 1");
  EXPECT_THAT(to_text(computation), EndsWith("hint hint unroll unroll\n"));
}

TEST(Hints, FaultsArePlacedAtTheirWord) {
  const std::vector<std::tuple<std::string, std::string, std::string>> cases{
      {"hint Z root", "7:6", "there is no stage Z"},
      {"hint A root", "7:6", "A is an input"},
      {"hint P vectorise j", "7:8", "a hint (vectorize, unroll, inline, root)"},
      {"hint P unroll", "7:14", "the name of an axis"},
      {"hint P root j", "7:13", "the end of the line"},
      {"hint P unroll i, k", "7:18", "P has no axis k: choose from i, j"},
      {"hint P unroll i, i", "7:18", "i is named twice"},
      {"hint P vectorize i, j", "7:21", "only one vector axis"},
      {"hint P vectorize i\nhint P vectorize j", "8:18", "only one vector axis"},
      {"hint P vectorize i\nhint P unroll i", "8:15", "contradicts 'hint P vectorize i'"},
      {"hint P root\nhint P inline", "8:8", "contradicts 'hint P root'"},
      {"hint P inline\nhint P unroll i", "8:8", "contradicts 'hint P inline'"},
      {"hint P root\nhint P root", "8:8", "repeats"},
      {"hint Y inline", "7:8", "Y is an output"},
      {"hint R inline", "7:8", "R is a recurrence"},
      {"hint R vectorize i", "7:8", "R is a recurrence"},
      {"hint S inline", "7:8", "inline S"},
      {"hint P unroll i\nhint P unroll j", "8:15", "2000 copies of P, and the limit is 1024"},
      {"hint top vectorize k", "7:20", "takes its values in order"}};
  for (const auto& [hints, place, message] : cases) {
    const std::string text = hints;
    EXPECT_THAT([&] { hinted(text); }, ThrowsMessage<Error>(AllOf(StartsWith("kernel:" + place + ": "),
                                                                  HasSubstr(message), EndsWith("^"))));
  }
}

TEST(Hints, AfterTheScheduleHeadingAreSentBack) {
  EXPECT_THAT([] { parse_kernel(fmt::format("{}schedule:\nhint P root", kKernel), "kernel"); },
              ThrowsMessage<Error>(HasSubstr("a hint belongs to the kernel")));
}

TEST(Hints, AreValidatedWithoutAParser) {
  Computation computation = hinted("");
  computation.hints.push_back({"P", Hint::Kind::Unroll, {"z"}});
  EXPECT_THAT([&] { validate(computation); }, ThrowsMessage<Error>(HasSubstr("P has no axis z")));
}

}  // namespace
}  // namespace lw::lang
