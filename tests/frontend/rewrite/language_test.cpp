#include <gmock/gmock.h>

#include "frontend/rewrite/checks.h"
#include "support/base/error_text.h"

namespace lw::rise {
namespace {

using ::testing::HasSubstr;

std::string type_of(std::string_view expression) { return program(expression).program.type().text(); }

std::string refusal(std::string_view expression, std::string_view more = "") {
  return error_text([&] { program(expression, more); });
}

std::vector<double> numbers(std::string_view expression) {
  const Source source = program(expression);
  std::vector<double> all;
  for (const Datum& item : value_of(source.program, source).items) all.push_back(item.number.real());
  return all;
}

TEST(RiseSize, HasOneForm) {
  const Size m = Size::named("m");
  const Size tile = Size::named("tile");
  EXPECT_EQ(m / 32 * 32, m);
  EXPECT_EQ((m + 2) * tile / tile - 2, m);
  EXPECT_EQ((m / tile + 1).text(), "m / tile + 1");
  EXPECT_EQ((m / tile).with({{"m", 100}, {"tile", 8}}).text(), "25 / 2");
  EXPECT_THAT(error_text([&] { return m / (tile + 1); }), HasSubstr("cannot be divided by tile + 1"));
}

TEST(RiseTypes, AreInferredWithSymbolicSizes) {
  EXPECT_EQ(type_of("split 2 A"), "f32[m / 2, 2, k]");
  EXPECT_EQ(type_of("join (split 2 A)"), "f32[m, k]");
  EXPECT_EQ(type_of("slide 3 1 (padClamp 1 1 u)"), "f32[n, 3]");
  EXPECT_EQ(type_of("unzip (zip u (transpose B))"), "(f32[n], f32[n, k])");
  EXPECT_EQ(type_of("asVector 2 (zip u v)"), "(f32, f32)<2>[n / 2]");
  EXPECT_EQ(type_of("generate m (fun i => i)"), "index(m)[m]");
}

TEST(RiseMeaning, OfEachPrimitive) {
  using ::testing::ElementsAre;
  EXPECT_THAT(numbers("join (transpose (split 2 [1, 2, 3, 4]))"), ElementsAre(1, 3, 2, 4));
  EXPECT_THAT(numbers("join (slide 3 2 [1, 2, 3, 4, 5])"), ElementsAre(1, 2, 3, 3, 4, 5));
  EXPECT_THAT(numbers("padCst 1 0 9 (padClamp 0 2 [1, 2])"), ElementsAre(9, 1, 2, 2, 2));
  EXPECT_THAT(numbers("map (reduceSeq (fun a x => 10 * a + x) 7) [[1, 2], [3, 4]]"), ElementsAre(712, 734));
  EXPECT_THAT(numbers("generate 2 (fun i => idx i [5, -1 / 2] - indexAsNumber i * m)"), ElementsAre(5, -4.5));
  EXPECT_THAT(numbers("asScalar (map (mul (vectorFromScalar 2 3)) (asVector 2 [1, 2]))"), ElementsAre(3, 6));
  EXPECT_THAT(numbers("let x = [1, 2] in snd (unzip (zip x (map neg x)))"), ElementsAre(-1, -2));
}

TEST(RiseText, FunctionsAreAppliedWithoutCapture) {
  const Term twice = program("(fun f x => f (f x)) (fun y => map (fun x => x + reduce add 0 y) y) u").program;
  EXPECT_EQ(twice.type().text(), "f32[n]");
  EXPECT_EQ(program("u |> map (add 1.0)").program, program("map (fun x => 1 + x) u").program);
  EXPECT_EQ(program("map (fun x => map ((fun a x => a - x) x) v) u").program,
            program("map (fun a => map (fun b => a - b) v) u").program);
}

TEST(RiseText, PrintsBackToItself) {
  for (const char* text :
       {"map (fun x => (x - (1 - x)) / -2.5e-7 + inf) u", "let x = toMem A in (join x, split (n / 3) u)",
        "A |> map (fun r => transpose B |> map (dot r))", "padCst 0 1 [1, -2] [[0.5, 6 / 4]]"}) {
    const Term term = program(text).program;
    EXPECT_EQ(program(to_text(term)).program, term) << to_text(term);
  }
}

TEST(RiseErrors, PointAtTheCause) {
  EXPECT_EQ(refusal("map (dot u) A"),
            "test:7:12: zip needs arrays of one length, not f32[n] and f32[k]\noutput Y = map (dot u) A\n    "
            "       ^");
  EXPECT_THAT(refusal("transpose u"), HasSubstr("7:12: transpose needs an array of arrays, not f32[n]"));
  EXPECT_THAT(refusal("map add u"), HasSubstr("the result of the function of map is a function"));
  EXPECT_THAT(refusal("split 4 u"),
              HasSubstr("the size n / 4 must be a whole number from 1 up, but is 3 / 2"));
  EXPECT_THAT(refusal("u v"), HasSubstr("a function is needed here, not f32[n]"));
  EXPECT_THAT(refusal("[[1], [2, 3]]"), HasSubstr("one shape"));
  EXPECT_THAT(refusal("u", "def unused x = nothing x"), HasSubstr("8:16: nothing is not defined"));
  EXPECT_THAT(refusal("u", "goal: containsMap(q)"), HasSubstr("8:19: q is not a size or a hole"));
  EXPECT_THAT(refusal("u", "apply: tile(2)"), HasSubstr("tile takes 2 arguments, not 1"));
  EXPECT_THAT(refusal("u", "rule bad: ?x + 0 = ?y"), HasSubstr("?y is missing on the left"));
}

TEST(RiseErrors, LimitsRefuseQuickly) {
  EXPECT_THAT(refusal("(fun x => x x) (fun x => x x)"), HasSubstr("deeper than the limit"));
  EXPECT_THAT(refusal(std::string(5000, '(')), HasSubstr("deeper than the limit"));
  const std::string doubling =
      "(fun twice => twice twice twice (fun x => x + x) (reduce add 0 u)) (fun f x => f (f (f x)))";
  EXPECT_THAT(refusal(doubling), HasSubstr("the limit of"));
  EXPECT_THAT(refusal("(fun t => t (t (t (t (t (fun x => x + x))))) 1) (fun f x => f (f x))"),
              HasSubstr("more nodes than"));
}

}  // namespace
}  // namespace lw::rise
