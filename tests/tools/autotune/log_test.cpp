#include <cmath>
#include <cstdlib>

#include "support/base/scratch_folder.h"
#include "tuning_fixtures.h"

namespace loopwright::autotune {
namespace {

using namespace fixtures;
using testing::HasSubstr;

class TuningLog : public testing::Test {
 protected:
  [[nodiscard]] Tuner open(const Space& space, const std::string& technique = "exhaustive") const {
    return Tuner(space, {.technique = make_technique(technique), .log = folder_ / "log.jsonl"});
  }

  [[nodiscard]] std::string contents() const { return folder_.read("log.jsonl"); }

  void write(const std::string& text) const { folder_.write("log.jsonl", text); }

  /// Also checks that the file stays as it is.
  [[nodiscard]] std::string refusal(const Space& space) const {
    const std::string before = contents();
    std::string message = refusal_of([&] { std::ignore = open(space); });
    EXPECT_EQ(contents(), before);
    return message;
  }

 private:
  lw::ScratchFolder folder_;
};

TEST_F(TuningLog, ResumesWithoutMeasuringAgain) {
  int calls = 0;
  const auto counted = [&](const Configuration& c) {
    ++calls;
    return bowl(c);
  };
  const History first = open(grid(9, 9), "model-guided").tune(counted, until::evaluations(20));
  Tuner tuner = open(grid(9, 9), "model-guided");
  EXPECT_EQ(points_of(tuner.history()), points_of(first));
  EXPECT_EQ(tuner.history().improvements, first.improvements);
  EXPECT_EQ(tuner.history().elapsed, first.elapsed);
  EXPECT_EQ(distinct_points(tuner.tune(counted, until::evaluations(30))), 30);
  EXPECT_EQ(calls, 30);
}

TEST_F(TuningLog, LocalSearchGoesOnFromTheBest) {
  open(grid(1000, 1000)).tune(bowl, until::evaluations(3));
  const Point next =
      points_of(open(grid(1000, 1000), "pattern-search").tune(bowl, until::evaluations(4))).back();
  EXPECT_EQ(next[1], 2);
}

TEST_F(TuningLog, KeepsEveryKindOfValueAndOutcome) {
  const Space space({{"V", Range::set({1, 1.0, true, "1", "a\n\"b\"", 0.1, HUGE_VAL})}});
  open(space).tune([](const Configuration& c) {
    return c["V"] == true ? Outcome(Failure::WrongResult, "bad\n\xff") : Outcome(Cost{0.1, 1e300});
  });
  const History history = open(space).history();
  ASSERT_EQ(distinct_points(history), 7);
  EXPECT_EQ(history.evaluations[0].outcome.cost, (Cost{0.1, 1e300}));
  EXPECT_EQ(history.evaluations[2].outcome.failure, Failure::WrongResult);
  EXPECT_THAT(history.evaluations[2].outcome.message, HasSubstr("bad\n"));
}

TEST_F(TuningLog, SurvivesBeingCutAtAnyByte) {
  open(grid(2, 1)).tune(bowl);
  const std::string whole = contents();
  for (std::size_t size = 0; size < whole.size(); ++size) {
    write(whole.substr(0, size));
    EXPECT_EQ(open(grid(2, 1)).tune(bowl).valid_evaluations, 2) << size;
    EXPECT_EQ(open(grid(2, 1)).history().valid_evaluations, 2) << size;
  }
}

TEST_F(TuningLog, ReadsAsAnEditorSavesIt) {
  open(grid(3, 1)).tune(bowl);
  std::string saved = "\xEF\xBB\xBF";
  for (const char c : contents()) saved += c == '\n' ? "\r\n\r\n" : std::string(1, c);
  write(saved);
  EXPECT_EQ(open(grid(3, 1)).history().valid_evaluations, 3);
}

TEST_F(TuningLog, ServesAWiderOrNarrowerSpace) {
  open(grid(4, 2)).tune(bowl);
  const Space narrower({{"Y", Range::interval(1, 2)}, {"X", Range::set({4, 2})}}, {"X + Y < 6"});
  const History history = open(narrower).history();
  EXPECT_EQ(history.evaluations.size(), 3);
  EXPECT_EQ(history.best()->configuration.text(), "Y = 1, X = 4");
  EXPECT_EQ(open(grid(9, 9)).history().evaluations.size(), 8);
}

TEST_F(TuningLog, RefusesAnotherSpace) {
  open(grid(2, 2)).tune(bowl);
  const Range two = Range::interval(1, 2);
  EXPECT_THAT(refusal(Space({{"X", two}})), HasSubstr("had a parameter Y"));
  EXPECT_THAT(refusal(Space({{"X", two}, {"Y", two}, {"Z", two}})), HasSubstr("had no parameter Z"));
  EXPECT_THAT(refusal(Space({{"X", two}, {"Y", Range::set({"a"})}})), HasSubstr("Y had none of its present"));
}

TEST_F(TuningLog, RefusesOtherFiles) {
  for (const char* text : {"notes", "{\"results\": []}\n", "{\n  \"history\": []\n}"}) {
    write(text);
    EXPECT_THAT(refusal(grid(2, 2)), HasSubstr("is not a tuning log"));
  }
  write(R"({"format": "loopwright-autotune-log", "version": 2})");
  EXPECT_THAT(refusal(grid(2, 2)), HasSubstr("has version 2"));
}

TEST_F(TuningLog, NamesADamagedLine) {
  open(grid(1, 1)).tune(bowl);
  const std::string whole = contents();
  write(whole + "{\"conf\n" + whole);
  EXPECT_THAT(refusal(grid(1, 1)), HasSubstr("line 4: it is not one JSON object"));
  write(whole + "{\"started\": {\"X\": 1}}\n");
  EXPECT_THAT(refusal(grid(1, 1)), HasSubstr("line 4: key 'Y' not found"));
}

TEST_F(TuningLog, RetriesIfAllFailedAndTimeOutsLast) {
  open(grid(3, 1)).tune([](const Configuration& c) {
    return Outcome(c["X"] == 1 ? Failure::Timeout : Failure::Run, "");
  });
  EXPECT_EQ(open(grid(3, 1)).tune(bowl).evaluations.back().configuration["X"], 1);
  EXPECT_EQ(open(grid(3, 1)).history().valid_evaluations, 3);
}

TEST_F(TuningLog, KeepsFailuresBesideACostOutsideTheSpace) {
  open(grid(2, 1)).tune([](const Configuration& c) { return c["X"] == 1 ? Outcome(Failure::Run, "") : 1.0; });
  EXPECT_EQ(open(grid(1, 1)).history().evaluations.size(), 1);
}

TEST_F(TuningLog, RefusesASecondTuner) {
  const Tuner first = open(grid(2, 2));
  EXPECT_THAT(refusal(grid(2, 2)), HasSubstr("in use by another tuner"));
}

TEST_F(TuningLog, DoesNotBlameAConfigurationForExceptions) {
  for (int run = 0; run < 3; ++run) {
    EXPECT_THROW(open(grid(1, 1)).tune([](const Configuration&) -> Outcome { throw Error("a bug"); }), Error);
  }
  EXPECT_EQ(open(grid(1, 1)).tune(bowl).valid_evaluations, 1);
}

TEST_F(TuningLog, GetsPastAConfigurationThatKillsTheProcess) {
  const auto deadly = [](const Configuration& c) {
    if (c["X"] == 2) std::_Exit(9);
    return bowl(c);
  };
  EXPECT_EXIT(open(grid(5, 1)).tune(deadly), testing::ExitedWithCode(9), "");
  EXPECT_EQ(open(grid(5, 1)).tune(deadly, until::evaluations(4)).valid_evaluations, 4);
  EXPECT_EXIT(open(grid(5, 1)).tune(deadly), testing::ExitedWithCode(9), "");
  const History history = open(grid(5, 1)).tune(deadly);
  ASSERT_EQ(history.evaluations.size(), 5);
  EXPECT_THAT(history.evaluations.back().outcome.message, HasSubstr("died twice"));
}

}  // namespace
}  // namespace loopwright::autotune
