#include "records/withdrawal.h"

#include <gtest/gtest.h>

#include "base/scratch_folder.h"
#include "loopwright/database.h"
#include "records/samples.h"

namespace lw {
namespace {

using enum Record::Status;

double best_gain(const std::filesystem::path& db) {
  return RecordStore(db, RecordStore::Access::Read).best(sample_key(), "default").value_or(Record{}).gain;
}

TEST(Withdrawal, LastsThroughExportAndMergeInAnyOrder) {
  const ScratchFolder folder;
  const Record winner = sample_record(2, Accepted, 1.5);
  add_records(folder / "a.db", {sample_record(1, Accepted, 1.2), winner});
  add_records(folder / "b.db", {withdrawal_of(winner)});
  EXPECT_EQ(best_gain(folder / "a.db"), 1.5);

  loopwright::merge_records(folder / "b.db", {folder / "a.db"});
  EXPECT_EQ(best_gain(folder / "b.db"), 1.2);
  loopwright::export_records(folder / "b.db", folder / "b.jsonl");
  loopwright::import_records(folder / "a.db", {folder / "b.jsonl"});
  EXPECT_EQ(best_gain(folder / "a.db"), 1.2);
  EXPECT_EQ(loopwright::list_records(folder / "a.db").tasks.at(0).failed, 0);
}

TEST(Withdrawal, NoOtherFailureCancelsAWinner) {
  const ScratchFolder folder;
  Record elsewhere = withdrawal_of(sample_record(2, Accepted));
  elsewhere.baseline = "another default";
  const std::vector<Record> records{sample_record(2, Accepted, 1.5), sample_record(2, Failed), elsewhere};
  add_records(folder / "a.db", records);
  EXPECT_EQ(best_gain(folder / "a.db"), 1.5);
  EXPECT_EQ(after_withdrawals(records).front().status, Accepted);
}

TEST(Withdrawal, LeavesTheSearchAMeasuredTrial) {
  const Record winner = sample_record(2, Accepted, 1.5);
  EXPECT_EQ(after_withdrawals({withdrawal_of(winner), winner}), std::vector{sample_record(2, Measured, 1.5)});
}

}  // namespace
}  // namespace lw
