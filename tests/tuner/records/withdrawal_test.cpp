#include "tuner/records/withdrawal.h"

#include <gtest/gtest.h>

#include "loopwright/database.h"
#include "support/base/scratch_folder.h"
#include "tuner/records/connection.h"
#include "tuner/records/samples.h"

namespace lw::records {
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

TEST(Withdrawal, IsMigratedFromTheFailureOfFormatOne) {
  const ScratchFolder folder;
  Record winner = sample_record(2, Accepted, 1.5);
  winner.baseline.clear();
  const Record withdrawal = withdrawal_of(winner);
  Record as_stored = withdrawal;
  as_stored.status = Failed;
  as_stored.failure = "slower in the whole network";
  const std::vector<Record> expected{winner, withdrawal};

  add_records(folder / "old.db", {winner, as_stored});
  loopwright::export_records(folder / "old.db", folder / "old.jsonl");
  loopwright::import_records(folder / "imported.db", {folder / "old.jsonl"});
  EXPECT_EQ(records_in(folder / "imported.db"), expected);

  Connection file(folder / "old.db", false);
  file.query("ALTER TABLE records DROP COLUMN baseline");
  file.query("PRAGMA user_version = 1");
  EXPECT_EQ(records_in(folder / "old.db"), expected);
  EXPECT_EQ(add_records(folder / "old.db", expected), 0);
  EXPECT_EQ(records_in(folder / "old.db"), expected);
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
}  // namespace lw::records
