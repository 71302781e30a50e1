#include <gmock/gmock.h>

#include "frontend/rewrite/checks.h"
#include "support/base/error_text.h"

namespace lw::rise {
namespace {

using ::testing::HasSubstr;

struct Case {
  const char* expression;
  const char* loops;
};

constexpr auto kCases = std::to_array<Case>({
    {"transpose A", ""},
    {"dot u v", "Y: reduce n"},
    {"A |> map (fun r => transpose B |> map (dot r))", "Y: for m, for n, reduce k"},
    {"A |> map (fun r => zip u (transpose B) |> map (fun p => max 0 (fst p + dot r (snd p))))",
     "Y: for m, for n, reduce k"},
    {"map (map abs) (map (fun r => map (dot r) (transpose B)) A)",
     "t0: for m, for n, reduce k; Y: for m, for n"},
    {"P |> map (fun r => map (fun x => x - reduce max (-inf) r) r)", "t0: reduce n; Y: for m, for n"},
    {"reduce add 1 (map (reduce add 0) A)", "Y: reduce m, reduce k"},
    {"reduce min 9 (map (reduce add 0) A)", "t0: reduce k; Y: reduce m"},
    {"reduceSeq (fun a r => map (fun p => fst p + snd p) (zip a r)) u B", "Y: reduce k, for n"},
    {"reduceSeq (fun a x => (fst a + x, max x (snd a))) (0, 0) u", "Y_0: reduce n; Y_1: reduce n"},
    {"map (reduceSeq (fun a x => 2 * a - x) 1) P", "Y: for m"},
    {"reduceSeq (fun a x => (snd a, fst a + x)) (0, 1) u", ""},
    {"reduceSeq (fun a r => zip r (join (transpose (split (n / 2) a))) |> map (fun p => fst p + snd p)) u P",
     ""},
    {"slide2d 3 1 (padClamp2d 1 1 P) |> map (map (fun w => dot (join [[1, 2, 1], [0, 3, 0], [1, 0, 2]]) "
     "(join w)))",
     "Y: for m, for n, reduce 9"},
    {"map (reduce add 0) (slide 2 2 (padCst 1 1 7 (map (dot u) P)))",
     "t0: for m, reduce n; Y: for m / 2 + 1, reduce 2"},
    {"map (fun i => idx i u + indexAsNumber i) (toMem (generate n (fun i => i)))", "Y: for n"},
    {"join (mapPar (mapSeqUnroll neg) (split 3 u))", "Y: parallel n / 3, unrolled 3"},
    {"asScalar (mapSeq (fun x => x * x) (asVector 2 u))", "Y: for n / 2, vector 2"},
    {"mapSeq (fun r => let s = toMem (mapSeq abs r) in mapSeq (fun x => x - reduceSeq add 0 s) s) A",
     "t0: for k; t1: reduce k; Y: for m, for k"},
    {"join (mapSeq (fun rs => toMem (mapSeq (mapSeq copy) (transpose rs)) |> transpose |> mapSeq (reduce add "
     "0)) (split 2 A))",
     "t0: for k, for 2; Y: for m / 2, for 2, reduce k"},
    {"split 2 (map neg u)", ""},
    {"let s = reduce add 0 u in let twice = toMem (s * 2) in map (fun x => x - twice) u",
     "t0: reduce n; Y: for n"},
    {"let s = reduce add 0 u in reduceSeq (fun a x => a + s) 0 v", "t0: reduce n; Y: reduce n"},
    {"mapPar (fun r => toMem (mapSeq abs r)) A", "t0: for k; Y: parallel m"},
});

TEST(RiseLowering, KeepsValuesAndLoops) {
  for (const auto& [expression, loops] : kCases) {
    const Source source = program(expression);
    EXPECT_EQ(loops_of(source.program, source), loops) << expression;
    EXPECT_TRUE(lowers_right(source.program, source));
  }
}

TEST(RiseLowering, StoresInsideTheLoopThatItDependsOn) {
  const Source source = program("mapSeq (fun r => mapSeq neg (toMem (mapSeq abs r))) A");
  EXPECT_THAT(kernel_of(source, source.program, false).schedule, HasSubstr("compute t0 at Y.i0"));
}

TEST(RiseLowering, OnlyLowLevelProgramsBringTheirSchedule) {
  const auto schedule = [](const Source& source) {
    return kernel_of(source, source.program, false).schedule;
  };
  EXPECT_EQ(schedule(program("map neg u")), "");
  EXPECT_THAT(schedule(program("mapPar neg u")), HasSubstr("parallel Y.i0"));
  EXPECT_EQ(schedule(program("mapPar neg u", "autoschedule")), "");
}

TEST(RiseLowering, SaysWhatDoesNotFit) {
  const auto refusal = [](std::string_view text) {
    const Source source = parse_source(text, "test");
    return error_text([&] { kernel_of(source, source.program, false); });
  };
  EXPECT_THAT(refusal("hole t in {2, 4}\ninput x: f32[8]\noutput y = split t x"),
              HasSubstr("the hole t must only size loops"));
  EXPECT_THAT(
      refusal(
          "input x: f32[3, 3]\noutput y = reduceSeq (fun a r => map (dot a) x) (map (dot [1, 1, 1]) x) x"),
      HasSubstr("a fold's accumulator may feed an inner fold"));
  EXPECT_THAT(refusal("input x: f32[8]\noutput y = split 2 (mapPar neg x)"),
              HasSubstr("the parallel loop over 8 cannot be kept"));
}

TEST(RiseLowering, RefusesExponentialWork) {
  const auto repeated = [](std::string_view function, std::string_view start) {
    std::string text = fmt::format("input x: f32[8]\ndef f xs = {}\noutput y = {}", function, start);
    for (int i = 0; i < 40; ++i) text += " |> f";
    const Source source = parse_source(text, "test");
    return error_text([&] { kernel_of(source, source.program, false); });
  };
  EXPECT_THAT(repeated("map (fun v => v * v) xs", "asVector 2 x"), HasSubstr("than the limit"));
  EXPECT_THAT(repeated("join (transpose (split 2 xs))", "x"), HasSubstr("than the limit"));
}

TEST(RiseLowering, IntegerLiteralsMustFit) {
  const auto refusal = [](std::string_view type, std::string_view literal) {
    return error_text([&] {
      const Source source = parse_source(
          fmt::format("input x: {}[600]\noutput y = map (reduce min ({})) (split 300 x)", type, literal),
          "test");
      kernel_of(source, source.program, false);
    });
  };
  EXPECT_THAT(refusal("u8", "inf"), HasSubstr("u8, which cannot hold inf"));
  EXPECT_THAT(refusal("u8", "300"), HasSubstr("u8, which cannot hold 300"));
  EXPECT_EQ(refusal("u8", "255"), "(no error)");
  EXPECT_EQ(refusal("i8", "-128"), "(no error)");
}

}  // namespace
}  // namespace lw::rise
