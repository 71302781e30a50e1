#include "loopwright/tune.h"

#include "loopwright/database.h"
#include "session/fixtures.h"

namespace lw {
namespace {

using loopwright::tune;
using loopwright::TuneProgress;
using loopwright::TuneResult;

class TuneTest : public FolderTest {
 protected:
  void SetUp() override {
    FolderTest::SetUp();
    options.dims = {{"M", 48}, {"N", 64}, {"K", 64}};
    model = write("matmul.lw", kMatmul);
  }

  std::filesystem::path model;
};

TEST_F(TuneTest, RecordsItsTrialsAndKeepsTheModelRight) {
  const TuneResult result = tune({model, write("copy.lw", kMatmul)}, options, {.trials = 6});
  EXPECT_EQ(result.trials, 6);
  EXPECT_EQ(result.failed_trials, 0);
  EXPECT_FALSE(result.stopped);
  EXPECT_GT(result.latency_ms_before, 0);
  EXPECT_GT(result.latency_ms_after, 0);

  const loopwright::RecordListing listing = loopwright::list_records(options.db);
  EXPECT_GE(listing.records, 6);
  EXPECT_EQ(listing.tasks.size(), 1);
  EXPECT_FALSE(loopwright::Session(model, options).verify().first_difference);
}

TEST_F(TuneTest, StopsWhenAskedAndKeepsFinishedTrials) {
  double last_seconds = 0;
  const auto progress = [&](const TuneProgress& now) {
    EXPECT_GE(now.seconds, last_seconds);
    EXPECT_NEAR(now.seconds + now.seconds_left.value_or(0), 600, 1e-6);
    last_seconds = now.seconds;
    return now.trials < 2;
  };
  const TuneResult result = tune({model}, options, {.seconds = 600, .progress = progress});
  EXPECT_TRUE(result.stopped);
  EXPECT_GE(loopwright::list_records(options.db).records, 2);
  EXPECT_GT(result.latency_ms_after, 0);
  EXPECT_LE(result.latency_ms_after, result.latency_ms_before);
}

TEST_F(TuneTest, AnOptionNeedOnlySuitOneOfTheModels) {
  const std::filesystem::path open = write("open.onnx", onnx_with_open_shapes());
  EXPECT_THAT(error_of([&] { return tune({model, open}, options); }),
              testing::HasSubstr("give --dim batch=N"));
  EXPECT_FALSE(std::filesystem::exists(options.db));

  options.shapes = {{"b", {4, 2}}};
  const TuneResult result = tune({model, open}, options, {.trials = 0});
  EXPECT_EQ(result.trials, 0);
  EXPECT_EQ(result.latency_ms_after, result.latency_ms_before);
}

TEST_F(TuneTest, RefusesBadLimits) {
  EXPECT_EQ(error_of([&] { return tune({}, options); }), "there is no model to tune");
  EXPECT_EQ(error_of([&] { return tune({model}, options, {.seconds = -1}); }), "cannot tune for -1 seconds");
  EXPECT_EQ(error_of([&] { return tune({model}, options, {.trials = -1}); }), "cannot tune for -1 trials");
}

}  // namespace
}  // namespace lw
