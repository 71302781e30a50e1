#include "loopwright/tune.h"

#include <utility>

#include "frontend/lang/parse.h"
#include "loopwright/database.h"
#include "session/engine/fixtures.h"
#include "tuner/records/store.h"
#include "tuner/records/withdrawal.h"

namespace lw::tuning {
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

TEST_F(TuneTest, WinnersThatLoseInTheWholeModelStayWithdrawn) {
  options.dims = {{"M", 192}, {"N", 192}, {"K", 192}};
  const auto schedule = [&] {
    return loopwright::Session(model, options).show(loopwright::Listing::Schedule).at(0).text;
  };
  const std::string untuned = schedule();
  // Two winners on paper alone: their loops are all but plain, and so some fifty times too slow.
  bool planted = false;
  const auto plant = [&](const TuneProgress& now) {
    if (now.trials == 0 || std::exchange(planted, true)) return true;
    records::RecordStore store(options.db, records::RecordStore::Access::Write);
    std::vector<records::Record> winners;
    store.for_each([&](const records::Record& record) { winners.assign(2, record); });
    const Stage stage = lang::parse_computation(winners[0].computation).stages.at(0);
    winners[0].schedule = "";
    winners[1].schedule = fmt::format("split {}.{} by 2 into a, b\n", stage.name(), stage.axes[0].name);
    for (records::Record& winner : winners) {
      winner.variant.clear();
      winner.status = records::Record::Status::Accepted;
      winner.seconds = winner.incumbent_seconds = 1;
      winner.gain = 100;
    }
    store.add(winners);
    return true;
  };
  const TuneResult result = tune({model}, options, {.trials = 1, .progress = plant});
  EXPECT_EQ(result.latency_ms_after, result.latency_ms_before);
  EXPECT_EQ(schedule(), untuned);

  tune({model}, options, {.trials = 2});
  int withdrawals = 0;
  int over_a_withdrawn_winner = 0;
  records::RecordStore(options.db, records::RecordStore::Access::Read)
      .for_each([&](const records::Record& record) {
        withdrawals += records::is_withdrawal(record) ? 1 : 0;
        over_a_withdrawn_winner += record.gain > 100 ? 1 : 0;
      });
  EXPECT_GE(withdrawals, 2);
  EXPECT_EQ(over_a_withdrawn_winner, 0);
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
}  // namespace lw::tuning
