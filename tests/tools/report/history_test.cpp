#include "tools/report/history.h"

#include <gmock/gmock.h>

#include "tuner/records/withdrawal.h"

namespace lw::report {
namespace {

using Status = records::Record::Status;
using testing::DoubleNear;
using testing::ElementsAre;
using testing::FieldsAre;

records::Record record_at(int second, Status status, double gain) {
  return {.schedule = "split i by " + std::to_string(second) + " into a, b\n",
          .compiler = std::string(records::compiler_version()),
          .status = status,
          .gain = gain,
          .measured_at = int64_t{1'000'000} * second};
}

std::vector<double> best_gains(const std::vector<records::Record>& records) {
  std::vector<double> gains;
  for (const Trial& trial : trials_of(records)) gains.push_back(trial.best_gain);
  return gains;
}

auto is_point(int64_t trials, double seconds, double ms) {
  return FieldsAre(trials, DoubleNear(seconds, 1e-6), DoubleNear(ms, 1e-6));
}

TEST(History, TheBestIsTheHighestAcceptedGainInTheOrderOfTime) {
  EXPECT_THAT(best_gains({record_at(4, Status::Accepted, 1.5), record_at(1, Status::Measured, 9),
                          record_at(2, Status::Accepted, 2), record_at(3, Status::Failed, 0)}),
              ElementsAre(1, 2, 2, 2));
}

TEST(History, AWithdrawalUncoversTheEarlierWinnerForGoodAndIsNoTrial) {
  const records::Record winner = record_at(2, Status::Accepted, 4);
  std::vector<records::Record> records{record_at(1, Status::Accepted, 2), winner,
                                       records::withdrawal_of(winner), winner};
  records[2].measured_at = 3'000'000;
  records[3].measured_at = 4'000'000;
  EXPECT_THAT(tuning_curve(std::vector<TaskHistory>{{8, trials_of(records)}}),
              ElementsAre(is_point(0, 0, 8), is_point(1, 1, 4), is_point(2, 2, 2), is_point(2, 3, 4),
                          is_point(3, 4, 4)));
}

TEST(History, PassesOverAScheduleThatCannotBeRead) {
  records::Record record = record_at(1, Status::Accepted, 3);
  record.schedule = "levitate i\n";
  EXPECT_THAT(best_gains({record}), ElementsAre(1));
}

TEST(History, TheCurveSumsTasksAndLeavesOutIdleTime) {
  const std::vector<TaskHistory> tasks{
      {6, {{.ended_at = 10}, {.ended_at = 12, .best_gain = 2}, {.ended_at = 9002, .best_gain = 2}}},
      {4, {{.ended_at = 9000, .best_gain = 4}}},
      {1, {}}};
  EXPECT_THAT(tuning_curve(tasks),
              ElementsAre(is_point(0, 0, 11), is_point(2, 4, 8), is_point(3, 6, 5), is_point(4, 8, 5)));
}

TEST(History, ASlowKernelsLongTrialIsNotIdleTime) {
  const std::vector<TaskHistory> tasks{
      {1, {{.ended_at = 0, .pair_seconds = 2}, {.ended_at = 40, .pair_seconds = 2}}}};
  EXPECT_EQ(tuning_curve(tasks).back().seconds, 80);
}

TEST(History, NoTrialsGiveNoCurve) { EXPECT_TRUE(tuning_curve(std::vector<TaskHistory>{{1, {}}}).empty()); }

}  // namespace
}  // namespace lw::report
