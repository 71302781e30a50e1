#include <gmock/gmock.h>

#include "frontend/rewrite/checks.h"
#include "frontend/rewrite/guided/extract.h"
#include "support/base/error_text.h"

namespace lw::rise {
namespace {

using ::testing::HasSubstr;

constexpr const char* kProduct = "A |> map (fun r => transpose B |> map (dot r))";

/// The loops that the text's steps lead to, or how the last one stopped.
std::string outcome(std::string_view expression, std::string_view steps,
                    const loopwright::SearchLimits& limits = {}, bool uses_guides = true) {
  const Source source = program(expression, steps);
  const Saturation last = rewrite(source, source.program, limits, uses_guides).back();
  if (!last.term) return last.record.stop + ": " + last.record.unmatched;
  EXPECT_TRUE(lowers_right(*last.term, source));
  return loops_of(*last.term, source);
}

TEST(EGraph, MergesParentsOnlyWhenItIsRebuilt) {
  EGraph graph;
  const ClassId long_way = graph.add(program("map neg (join (split 2 u))").program);
  const ClassId short_way = graph.add(program("map neg u").program);
  const size_t nodes = graph.node_count();
  graph.merge(graph.add(program("join (split 2 u)").program), graph.add(program("u").program));
  EXPECT_NE(graph.find(long_way), graph.find(short_way));
  graph.rebuild();
  EXPECT_EQ(graph.find(long_way), graph.find(short_way));
  EXPECT_EQ(graph.node_count(), nodes - 1);
  EXPECT_EQ(graph.smallest_term(long_way), program("map neg u").program);
}

TEST(TermSketches, ExtractTheCheapestTermThatSatisfiesThem) {
  const Source source = program("u");
  EGraph graph;
  const ClassId root = graph.add(program("map neg u").program);
  for (const char* equal : {"join (split 2 u)", "join (transpose (transpose (split 3 u)))"})
    graph.merge(graph.add(source.program), graph.add(program(equal).program));
  graph.rebuild();
  const auto cheapest = [&](std::string_view text) {
    const TermSketch sketch = parse_guide(text, source).sketch;
    EXPECT_EQ(to_text(parse_guide(to_text(sketch), source).sketch), to_text(sketch));
    const Extraction found = extract(graph, root, sketch);
    return found.term ? to_text(found.term->child(1)) : "no " + to_text(*found.unmatched);
  };
  EXPECT_EQ(cheapest("?"), "u");
  EXPECT_EQ(cheapest("containsSplit"), "join (split 2 u)");
  EXPECT_EQ(cheapest("contains(transpose) or map(neg, join)"), "join (split 2 u)");
  EXPECT_EQ(cheapest("contains(?: f32[3, n / 3])"), "join (transpose (transpose (split 3 u)))");
  EXPECT_EQ(cheapest("contains(split(2, contains(split(2, u))))"), "join (split 2 (join (split 2 u)))");
  EXPECT_EQ(cheapest("containsMap(n, ?, containsJoin(split(5)))"), "no split(5)");
}

TEST(TermSketches, AViewIsNoLoop) {
  const Source source = program("map transpose (split 2 A)");
  EXPECT_FALSE(satisfies(source.program, parse_guide("containsMap(m / 2)", source).sketch));
}

TEST(Saturation, SaysWhyItStopped) {
  const std::string goal =
      "goal: containsMap(n / 2, containsReduceSeq(k / 3, containsMap(m, containsMap(2, "
      "containsReduceSeq(3, contains(div))))))";
  EXPECT_EQ(outcome(kProduct, goal), "saturated: div");
  EXPECT_EQ(outcome(kProduct, goal, {.nodes = 500}, false), "node limit: div");
  EXPECT_EQ(outcome(kProduct, goal, {.bytes = 100'000}, false), "memory limit: div");
  EXPECT_EQ(outcome(kProduct, goal, {.seconds = 1e-9}, false), "time limit: div");
}

TEST(Saturation, NeedsNoFactorToDivide) {
  const Source source = program(kProduct,
                                "goal: containsMap(n / 4, containsReduceSeq(k / 5, containsMap(m, "
                                "containsReduceSeq(5, containsMapVec(4, containsAddMul)))))");
  const Term term = rewrite(source, source.program, {}).back().term.value_or(source.program);
  EXPECT_EQ(loops_of(term, source), "Y: for n / 4, reduce k / 5, for m, reduce 5, vector 4");
  EXPECT_EQ(kernel_of(source, term, true).computation, kernel_of(source, source.program, false).computation);
}

TEST(Saturation, DerivesGuidesForAnyOrderOfMaps) {
  std::vector<std::string> loops{"2", "3", "m / 2", "n / 3"};
  do {
    const auto place = [&](const char* loop) { return std::ranges::find(loops, loop); };
    if (place("2") < place("m / 2") || place("3") < place("n / 3")) continue;
    EXPECT_EQ(outcome(kProduct, fmt::format("goal: containsReduceSeq(k, containsMap({}, containsAddMul)))))",
                                            fmt::join(loops, ", containsMap("))),
              fmt::format("Y: reduce k, for {}", fmt::join(loops, ", for ")));
  } while (std::ranges::next_permutation(loops).found);
}

TEST(Saturation, ReordersSumsAndNoOtherFolds) {
  const std::string goal = "goal: containsReduceSeq(k, containsReduceSeq(m))";
  EXPECT_EQ(outcome("reduce add 0 (map (reduce add 0) A)", goal), "Y: reduce k, reduce m");
  EXPECT_THAT(outcome("reduceSeq (reduceSeq (fun a x => x - a)) 0 A", goal), HasSubstr("saturated"));
}

TEST(Saturation, VectorisesAReduction) {
  const std::string goal = "goal: containsReduceSeq(n / 3, containsMapVec(3))";
  for (const char* fold : {"dot u v", "reduce max 1 u", "reduce min 2 (map abs u)"})
    EXPECT_THAT(outcome(fold, goal), HasSubstr("reduce n / 3, vector 3")) << fold;
  EXPECT_THAT(outcome("reduceSeq (fun a x => x - a) 0 u", goal), HasSubstr("saturated"));
  EXPECT_THAT(
      outcome(
          "A |> map (fun r => dot r r)",
          "goal: containsMap(m, containsReduceSeq(k / 4, containsReduceSeqUnroll(2, containsMapVec(2))))"),
      HasSubstr("for m, reduce k / 4, unrolled reduce 2, vector 2"));
}

TEST(Saturation, SharesASumAmongThreads) {
  EXPECT_THAT(outcome("dot u v", "goal: containsMapPar(2, containsReduceSeq(n / 2))"),
              HasSubstr("parallel 2, reduce n / 2"));
}

TEST(Saturation, AdvisesOnAGoalThatItMisses) {
  const auto advice = [](const char* expression, const char* goal) {
    const Source source = program(expression, fmt::format("goal: {}", goal));
    return rewrite(source, source.program, {}).back().record.advice;
  };
  EXPECT_EQ(advice("map neg u", "containsMapPar(n)"), "");
  EXPECT_THAT(advice("map neg [1, 2, 3, 4, 5]", "containsMap(5 / 2, containsMap(2))"),
              HasSubstr("a size does not divide"));

  EXPECT_THAT(advice("map abs (map neg u)", "containsMap(n, abs(neg))"), HasSubstr("using algebra"));
  EXPECT_THAT(advice("reduce add 0 u", "containsMapPar(n)"), HasSubstr("no rule makes such a loop"));
  EXPECT_THAT(advice("map neg u", "containsReduceSeq(n)"), HasSubstr("is a map, and cannot become a fold"));
  const Source source = program(kProduct);
  const Guide far = parse_guide(
      "containsMap(n / 2, containsReduceSeq(k / 3, containsMap(m, containsReduceSeq(3, containsMapVec(2)))))",
      source);
  EXPECT_THAT(reach(source, source.program, far, {.nodes = 300}).record.advice,
              HasSubstr("by way of the guides"));
}

TEST(UserRules, JoinTheSearchAndAreTypeChecked) {
  EXPECT_EQ(outcome("map (fun x => x + x) u", "rule double: ?x + ?x = 2 * ?x\ngoal: contains(mul)"),
            "Y: for n");
  EXPECT_THAT(error_text([] { outcome("transpose A", "rule wrong: transpose ?x = ?x\ngoal: A"); }),
              HasSubstr("cannot apply the rule wrong: it turns f32[k, m] into f32[m, k]"));
}

TEST(Strategies, Combine) {
  const auto loops = [](const char* strategy) {
    return outcome(kProduct, fmt::format("apply: {}", strategy));
  };
  EXPECT_EQ(loops("fail <+ try(fail); not(fail)"), "Y: for m, for n, reduce k");
  EXPECT_EQ(loops("parallel; parallel"), "failed: ");
  EXPECT_EQ(loops("topDown(isLoop; parallel)"), "Y: parallel m, for n, reduce k");
  EXPECT_EQ(loops("split(2) @ innermost(mapNest(1); is(containsReduce(k)))"),
            "Y: for m, for n / 2, for 2, reduce k");
  EXPECT_EQ(loops("fmap(unroll_map)"), "Y: for m, unrolled n, reduce k");
  EXPECT_EQ(loops("some(unroll_map)"), "Y: for m, unrolled n, reduce k");
  EXPECT_EQ(loops("all(unroll_map)"), "failed: ");
  EXPECT_EQ(loops("baseline; tile(2, 3);; reorder(2, 1, 5, 3, 4)"),
            "Y: for n / 3, for m / 2, reduce k, for 2, for 3");
}

TEST(Strategies, TakeSizesAndCannotRunForEver) {
  EXPECT_EQ(outcome("map neg u", "strategy wide(b) = split(3 * b)\napply: wide(1)"), "Y: for n / 3, for 3");
  EXPECT_THAT(error_text([] { outcome("u", "apply: repeat(id)"); }), HasSubstr("does not end"));
  EXPECT_THAT(error_text([] { outcome("u", "strategy again = id; again\napply: again"); }),
              HasSubstr("deeper than"));
  EXPECT_THAT(error_text([] { outcome("u", "apply: repeat(is(?))", {.seconds = 0.01}); }),
              HasSubstr("within 0.01 s"));
  EXPECT_THAT(error_text([] {
                outcome("u", "strategy f(a, b) = not(mapNest(a / b)); f(a * b, a * b)\napply: f(1, 1)");
              }),
              HasSubstr("deeper than"));
  EXPECT_THAT(error_text([] { outcome("u", "rule swap: ?a + ?b = ?b + ?a"); }),
              HasSubstr("swap is already a strategy"));
}

TEST(Guides, ReachLengthsThatAreSums) {
  EXPECT_EQ(outcome("map neg (join (map (padClamp 1 1) P))", "goal: containsMap(n + 2, containsMap(m))"),
            "Y: for n + 2, for m");
}

TEST(Guides, RoundAFactorUpThatIsAFraction) {
  for (const auto& [parts, factor] : {std::pair(4, "by 2 "), std::pair(8, "by 1 ")}) {
    const Source source =
        program("map neg u", fmt::format("goal: containsMap({0}, containsMap(n / {0}))", parts));
    const Term term = rewrite(source, source.program, {}).back().term.value_or(source.program);
    EXPECT_THAT(kernel_of(source, term, true).schedule, HasSubstr(factor));
  }
}

TEST(Guides, PartAFoldFromTheWorkAroundIt) {
  EXPECT_THAT(outcome("A |> map (fun r => transpose B |> map (fun c => max 0 (dot r c)))",
                      "goal: containsMap(m, containsMap(n / 2, containsReduceSeq(k, containsMapVec(2))))"),
              HasSubstr("t0: reduce k, vector 2; Y: for m, for n / 2"));
}

TEST(Guides, AreNotFoundUnlessTheKernelHasTheirLoops) {
  const Source source = program("split 2 (map neg u)", "goal: containsMapPar(n)");
  EXPECT_THAT(error_text([&] { rewrite(source, source.program, {}); }), HasSubstr("cannot be kept"));
}

}  // namespace
}  // namespace lw::rise
