#include "tuner/search/user_rules.h"

#include <gmock/gmock.h>

#include <stdexcept>

#include "compiler/codegen/kernel_check.h"
#include "compiler/rules/targets.h"
#include "frontend/lang/parse.h"
#include "support/base/error.h"

namespace lw::testing {
namespace {

using namespace lw::search;

using loopwright::DerivationRule;
using loopwright::StageInfo;
using ::testing::AllOf;
using ::testing::ElementsAre;
using ::testing::HasSubstr;
using ::testing::Not;
using ::testing::ThrowsMessage;
using Fragments = std::vector<std::string>;

constexpr std::string_view kScans = R"(input X: f32[9, 37]
P[i < 9, j < 37]: f32 = select(i >= 1, P[i - 1, j], 0) + X[i, j]
Q[i < 9, j < 37]: f32 = select(i >= 1, Q[i - 1, j], 0) + P[i, j]
output Y[i < 9, j < 37] = Q[i, j] * 2)";

/// Only those that the rule has a part in.
std::vector<rules::DerivedSketch> sketches_by(const DerivationRule& rule, std::string_view kernel = kScans) {
  const UserRules rules({&rule, 1});
  std::vector<rules::DerivedSketch> sketches =
      rules::derive_sketches(lang::parse_computation(kernel), kAvx2, rules.rules());
  std::erase_if(sketches, [&](const rules::DerivedSketch& sketch) { return !rules.made(sketch.rules); });
  return sketches;
}

DerivationRule for_stage(const std::string& name, const Fragments& fragments) {
  return {"mine", [=](const StageInfo& stage) { return stage.name == name ? fragments : Fragments(); }};
}

void expect_all_points_are_right(const Sketch& sketch) {
  for (std::uint64_t index = 0; sketch.space.size() > index; ++index) {
    EXPECT_TRUE(matches_interpreter(lang::parse_computation(kScans), sketch.fill(sketch.space.at(index))));
  }
}

TEST(UserRules, SeeTheStageAsInliningHasLeftIt) {
  StageInfo seen;
  const auto look = [&](const StageInfo& stage) {
    if (stage.name == "D") seen = stage;
    return Fragments();
  };
  EXPECT_TRUE(sketches_by({"mine", look}, R"(input A: f32[4, 5]
const B: f32[5, 6]
C[i < 4, j < 6] = sum(k < 5) A[i, k] * B[k, j]
output D[i < 4, j < 6] = max(C[i, j], 0))")
                  .empty());
  EXPECT_THAT(seen.definition,
              HasSubstr("output D[i < 4, j < 6] = sum(k < 5) A[i, k] * B[k, j], finally max("));
  ASSERT_EQ(seen.reduction_loops.size(), 1);
  EXPECT_EQ(seen.reduction_loops[0].name, "D.k");
  ASSERT_EQ(seen.reads.size(), 2);
  EXPECT_FALSE(seen.reads[0].is_constant);
  EXPECT_TRUE(seen.reads[1].is_constant);
  EXPECT_THAT(seen.reads[1].indices, ElementsAre("k", "j"));
  EXPECT_THAT(seen.reads[1].shape, ElementsAre(5, 6));
  EXPECT_EQ(std::tuple(seen.lanes, seen.registers, seen.threads), std::tuple(8, 16, 2));
}

TEST(UserRules, EachStageGetsHolesOfItsOwnAndBuiltInRulesDoTheRest) {
  const auto vectors = [](const StageInfo& stage) {
    if (!stage.is_recurrence) return Fragments();
    return Fragments{
        fmt::format("hole n in {{32, 16, 8}}\nwhere n < 32\nsplit {0} by n into {0}.o, {0}.v\n"
                    "vectorize {0}.v when n > 8",
                    stage.spatial_loops[1].name)};
  };
  const std::vector<rules::DerivedSketch> sketches = sketches_by({"mine", vectors});
  ASSERT_EQ(sketches.size(), 1);
  const Sketch& sketch = sketches[0].sketch;
  EXPECT_THAT(to_text(sketch),
              AllOf(HasSubstr("where P.n < 32"), HasSubstr("where Q.n < 32"), HasSubstr("vectorize Y.j")));
  EXPECT_THAT(to_text(sketch.fill(sketches[0].suggested)), HasSubstr("split P.j by 16"));
  expect_all_points_are_right(sketch);
}

TEST(UserRules, EachFragmentIsASketch) {
  Fragments fragments;
  for (int n = 2; n < 8; ++n) fragments.push_back(fmt::format("split P.j by {} into a, b", n));
  EXPECT_EQ(sketches_by(for_stage("P", fragments)).size(), 6);
}

TEST(UserRules, TheSuggestionIsLegal) {
  const rules::DerivedSketch derived =
      sketches_by(for_stage("P", {"hole down in {1, 0}\nparallel P.i when down == 1"})).at(0);
  EXPECT_THAT(to_text(derived.sketch.fill(derived.suggested)), Not(HasSubstr("parallel P.i")));
}

TEST(UserRules, StagesThatAFragmentAddsAreNotOfferedAgain) {
  const auto copy_input = [](const StageInfo& stage) {
    return Fragments{
        fmt::format("cache_read {} in {} as {}_in", stage.reads.back().tensor, stage.name, stage.name)};
  };
  const std::vector<rules::DerivedSketch> sketches = sketches_by({"mine", copy_input});
  ASSERT_EQ(sketches.size(), 1);
  expect_all_points_are_right(sketches[0].sketch);
}

TEST(UserRules, ANameThatStartsABuiltInOneClaimsNothing) {
  const DerivationRule idle{"s", [](const StageInfo& /*stage*/) { return Fragments(); }};
  const Computation computation = lang::parse_computation(kScans);
  EXPECT_EQ(rules::derive_sketches(computation, kAvx2, UserRules({&idle, 1}).rules()).size(),
            rules::derive_sketches(computation, kAvx2).size());
}

TEST(UserRules, FaultsNameTheRuleAndTheStage) {
  const std::vector<std::pair<Fragments, std::string>> cases{
      {{"", "\nsplit P.j 4"}, "fragment 2:2:11: expected"},
      {{"unroll P.z"}, "fragment 1:1:1: "},
      {{"parallel P.i"}, "P.i"},
      {{"hole n in 1..3\nsplit P.z by n into a, b"}, "no point of fragment 1 is legal; with n = 1"},
      {Fragments(17), "the limit is 16"}};
  for (const auto& each : cases) {
    EXPECT_THAT(
        [&] { sketches_by(for_stage("P", each.first)); },
        ThrowsMessage<Error>(AllOf(HasSubstr("rule 'mine'"), HasSubstr("stage P"), HasSubstr(each.second))));
  }
  const DerivationRule throwing{
      "mine", [](const StageInfo& /*stage*/) -> Fragments { throw std::out_of_range("far"); }};
  EXPECT_THAT([&] { sketches_by(throwing); },
              ThrowsMessage<Error>("the rule 'mine' threw for the stage Y: far"));
}

TEST(UserRules, NeedANameOfTheirOwnAndAFunction) {
  const DerivationRule mine = for_stage("P", {});
  const std::vector<std::pair<std::vector<DerivationRule>, std::string>> cases{
      {{{"", mine.apply}}, "needs a name"},
      {{{"mine", nullptr}}, "no function"},
      {{{"tile", mine.apply}}, "a built-in rule is named 'tile'"},
      {{{"constant tensor", mine.apply}}, "a built-in rule"},
      {{mine, mine}, "two rules are named 'mine'"}};
  for (const auto& each : cases) {
    EXPECT_THAT([&] { return UserRules(each.first); }, ThrowsMessage<Error>(HasSubstr(each.second)));
  }
}

}  // namespace
}  // namespace lw::testing
