#include "compiler/schedule/rename_schedule.h"
#include "frontend/lang/parse.h"
#include "loopwright/database.h"
#include "loopwright/tune.h"
#include "session/engine/fixtures.h"

namespace lw::tuning {
namespace {

using loopwright::KernelText;
using loopwright::Listing;
using loopwright::Session;
using loopwright::tune_kernel;
using loopwright::TuneResult;
using testing::HasSubstr;
using testing::Not;

/// Its first point is illegal.
constexpr std::string_view kTemplate = R"(hole T in {0, 2, 4}
split C.j by T into jo, ji
)";

class WrittenScheduleTest : public FolderTest {
 protected:
  void SetUp() override {
    FolderTest::SetUp();
    options.dims = {{"M", 12}, {"N", 16}, {"K", 8}};
  }

  static KernelText matmul(std::string_view schedule) {
    return {std::string(kMatmul), std::string(schedule)};
  }

  [[nodiscard]] std::string schedule_of(const KernelText& kernel) const {
    return Session(kernel, options).show(Listing::Schedule).at(0).text;
  }
};

TEST_F(WrittenScheduleTest, ASeparateScheduleReplacesTheKernelsOwn) {
  KernelText kernel{.text = std::string(kMatmul) + "schedule:\nunroll C.i\n"};
  EXPECT_EQ(schedule_of(kernel), "unroll C.i\n");
  kernel.schedule = "unroll C.j\n";
  EXPECT_EQ(schedule_of(kernel), "unroll C.j\n");

  options.schedule_file = write("empty.schedule", "");
  EXPECT_THAT(error_of([&] { return schedule_of(kernel); }), HasSubstr("both as text and in the file"));
  kernel.schedule.clear();
  EXPECT_EQ(schedule_of(kernel), "");
}

TEST_F(WrittenScheduleTest, AFixedScheduleLeavesNothingToSearch) {
  const TuneResult result = tune_kernel(matmul("unroll C.j\n"), options);
  EXPECT_EQ(result.trials, 0);
  EXPECT_THAT(result.warnings, testing::ElementsAre(HasSubstr("nothing to search")));
  EXPECT_TRUE(result.winners.empty());
}

TEST_F(WrittenScheduleTest, ATemplateStartsAtItsFirstLegalPoint) {
  EXPECT_EQ(schedule_of(matmul(kTemplate)), "split C.j by 2 into jo, ji\n");
  EXPECT_THAT(error_of([&] { return schedule_of(matmul("hole T in {0, -1}\nsplit C.j by T into a, b\n")); }),
              HasSubstr("no point of the template is legal; with T = "));
  EXPECT_THAT(
      error_of([&] {
        return schedule_of(matmul("hole T in 1..40\nhole U in 1..40\nsplit C.j by T - U - 40 into a, b\n"));
      }),
      HasSubstr(
          "none of the first 1000 points of the template is legal; with T = 1, U = 1: split C.j by -40"));
}

TEST_F(WrittenScheduleTest, ASmallTemplateIsSearchedToItsEndAndOnlyOnce) {
  const TuneResult result = tune_kernel(matmul(kTemplate), options, {.trials = 100});
  EXPECT_EQ(result.trials, 2);
  EXPECT_EQ(result.failed_trials, 1);
  EXPECT_EQ(result.winners.at(0).text, schedule_of(matmul(kTemplate)));
  EXPECT_EQ(tune_kernel(matmul(kTemplate), options, {.trials = 100}).trials, 0);
}

TEST_F(WrittenScheduleTest, EachTemplateHasRecordsOfItsOwn) {
  tune_kernel(matmul(""), options, {.trials = 1});
  tune_kernel(matmul(kTemplate), options);
  EXPECT_EQ(tune_kernel(matmul("hole T in {2, 4}\nsplit C.j by T into jo, ji\n"), options).trials, 1);
  EXPECT_EQ(loopwright::list_records(options.db).tasks.size(), 3);

  const int64_t exported = loopwright::export_records(options.db, folder / "all.jsonl");
  options.db = folder / "other.db";
  EXPECT_EQ(loopwright::import_records(options.db, {folder / "all.jsonl"}), exported);
  EXPECT_EQ(tune_kernel(matmul(kTemplate), options).trials, 0);
}

TEST_F(WrittenScheduleTest, ShowsTheLoopsAfterAStepOrAPass) {
  const Session session(matmul("split C.j by 4 into jo, ji\nreorder C.k, ji\nvectorize ji\n"), options);
  EXPECT_THAT(session.show_after_step(0).at(0).text, Not(HasSubstr("jo")));
  EXPECT_THAT(session.show_after_step(1).at(0).text, HasSubstr("jo"));
  EXPECT_EQ(error_of([&] { return session.show_after_step(4); }),
            "there is no step 4: choose from 0 (before any step) to 3");
  EXPECT_NE(session.show_after_pass("build").at(0).text, session.show_after_pass("vectorize").at(0).text);
  EXPECT_THAT(error_of([&] { return session.show_after_pass("other"); }),
              HasSubstr("there is no pass 'other': choose from build, "));
}

TEST(RenameSchedule, FollowsInliningAndAvoidsNamesThatAreTaken) {
  const Computation written = lang::parse_computation(R"(input B_copy: f32[8, 8]
const B: f32[8, 8]
C[i < 8, j < 8] = sum(k < 8) B_copy[i, k] * B[k, j]
output D[i < 8, k < 8] = max(C[i, k], 0)
)");
  const Schedule canonical = lang::parse_schedule(R"(inline t0
split y0.k0 by 2 into y0.k0.o, rest
cache_read w0 in y0 as w0_copy
unroll w0_copy.d1, y0.i1
)");
  EXPECT_EQ(to_text(rename_schedule(canonical, with_canonical_names(written), written)), R"(inline C
split D.C.k by 2 into D.C.k.o, rest
cache_read B in D as B_copy_
unroll B_copy_.d1, D.k
)");
}

}  // namespace
}  // namespace lw::tuning
