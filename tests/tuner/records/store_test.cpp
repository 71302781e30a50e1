#include "tuner/records/store.h"

#include <gmock/gmock.h>
#include <sys/wait.h>
#include <unistd.h>

#include <csignal>

#include "support/base/error_text.h"
#include "support/base/scratch_folder.h"
#include "support/base/stable_hash.h"
#include "tuner/records/connection.h"
#include "tuner/records/samples.h"

namespace lw::records {
namespace {

namespace fs = std::filesystem;
using enum Record::Status;
using enum RecordStore::Access;
using testing::HasSubstr;

/// Runs `job` in a new process, which exits with 0 if it returns true.
pid_t in_child(const std::function<bool()>& job) {
  const pid_t child = fork();
  if (child != 0) return child;
  try {
    _exit(job() ? 0 : 1);
  } catch (const std::exception&) {
    _exit(2);
  }
}

int status_of(pid_t child) {
  int status = -1;
  waitpid(child, &status, 0);
  return status;
}

struct Store : testing::Test {
  ScratchFolder folder;
  fs::path db = folder / "records.db";

  [[nodiscard]] std::optional<Record> best(const RecordKey& key = sample_key()) const {
    return RecordStore(db, Read).best(key, "default");
  }

  void expect_refused(const std::string& cause) const {
    const std::string before = folder.read("records.db");
    for (const std::string& error : {error_text([&] { RecordStore(db, Read).check(); }),
                                     error_text([&] { add_records(db, {sample_record(1000)}); })}) {
      EXPECT_THAT(error,
                  testing::AllOf(HasSubstr(db.string()), HasSubstr(cause), testing::Not(HasSubstr("\n"))));
    }
    EXPECT_TRUE(folder.read("records.db") == before);
  }
};

TEST(StableHash, IsFnv1a) {
  EXPECT_EQ(stable_hash(""), "6c62272e07bb014262b821756295c58d");
  EXPECT_EQ(stable_hash("a"), "d228cb696f1a8caf78912b704e4a8964");
}

TEST_F(Store, KeepsEveryFieldAndEachRecordOnce) {
  const std::vector records{sample_record(0, Accepted, 1.25), sample_record(1), sample_record(2, Failed, 0)};
  EXPECT_EQ(add_records(db, records), 3);
  EXPECT_EQ(add_records(db, records), 0);
  EXPECT_EQ(records_in(db), records);
}

TEST_F(Store, TheBestIsTheAcceptedRecordWithTheHighestGain) {
  add_records(db, {sample_record(0, Measured, 9)});
  EXPECT_FALSE(best());
  add_records(db, {sample_record(1, Accepted, 1.5), sample_record(2, Accepted, 1.2)});
  EXPECT_EQ(best(), sample_record(1, Accepted, 1.5));
  EXPECT_FALSE(best({sample_key().task, "avx2/chip", 1}));
  EXPECT_FALSE(best({sample_key().task, "neon/chip", 2}));
}

TEST_F(Store, AWinnerCountsOnlyOverItsOwnBaselineWhateverItsVersion) {
  Record other = sample_record(0, Accepted, 3);
  other.baseline = "another default";
  add_records(db, {other});
  EXPECT_FALSE(best());
  Record old = sample_record(1, Accepted, 2);
  old.compiler = "0.0.0";
  add_records(db, {old, sample_record(2)});
  EXPECT_EQ(best(), old);
  EXPECT_EQ(RecordStore(db, Read).latest_baseline(sample_key()), "default");
}

TEST_F(Store, ReadsFormatOneUnchangedAndMigratesItToWrite) {
  Record old = sample_record(0, Accepted, 2);
  old.compiler = "0.3.0";
  old.baseline.clear();
  add_records(db, {old});
  Connection file(db, false);
  file.query("ALTER TABLE records DROP COLUMN baseline");
  file.query("PRAGMA user_version = 1");
  file.query("UPDATE records SET digest = 'f3ca05def531f9d695f01f8ff071bafe'");  // As format 1 computes it.
  const std::string before = folder.read("records.db");

  const RecordStore reader(db, Read);
  EXPECT_EQ(records_in(db), std::vector{old});
  EXPECT_EQ(reader.best(sample_key(), ""), old);
  EXPECT_TRUE(folder.read("records.db") == before);

  EXPECT_EQ(add_records(db, {old, sample_record(1)}), 1);
  EXPECT_EQ(records_in(db), (std::vector{old, sample_record(1)}));
  EXPECT_EQ(file.query_integer("PRAGMA user_version"), 2);
}

TEST_F(Store, ACursorSeesWhatOthersAdd) {
  const RecordStore store(db, Write);
  std::int64_t cursor = 0;
  for (const int number : {0, 1}) {
    add_records(db, {sample_record(number)});
    EXPECT_EQ(store.since(sample_key(), cursor), std::vector{sample_record(number)});
  }
  EXPECT_TRUE(store.since(sample_key(), cursor).empty());
}

TEST_F(Store, OnlyWritingCreatesTheDefaultDatabase) {
  const pid_t child = in_child([&] {
    setenv("XDG_CACHE_HOME", (folder / "cache").c_str(), 1);
    return records_in("").empty() && !fs::exists(folder / "cache") &&
           add_records("", {sample_record(0)}) == 1;
  });
  EXPECT_EQ(status_of(child), 0);
  EXPECT_EQ(records_in(folder / "cache/loopwright/records.db").size(), 1);
}

TEST_F(Store, AnEmptyFileIsAnEmptyDatabase) {
  folder.write("records.db", "");
  EXPECT_FALSE(best());
  EXPECT_EQ(fs::file_size(db), 0);
  EXPECT_EQ(add_records(db, {sample_record(0)}), 1);
}

TEST_F(Store, ReadsAReadOnlyDatabase) {
  add_records(db, {sample_record(0, Accepted, 2)});
  fs::permissions(db, fs::perms(0444));
  fs::permissions(db.parent_path(), fs::perms(0555));
  const pid_t child = in_child([&] {
    constexpr uid_t kNobody = 65534;  // Permissions do not bind root.
    if (geteuid() == 0 && setuid(kNobody) != 0) return false;
    return best() && error_text([&] { add_records(db, {}); }).ends_with("it is read-only");
  });
  EXPECT_EQ(status_of(child), 0);
  fs::permissions(db.parent_path(), fs::perms::owner_all);
}

TEST_F(Store, ProcessesCanCreateAndFillOneFileTogether) {
  std::vector<pid_t> children(4);
  for (int child = 0; child < 4; ++child) {
    children[child] = in_child([&] {
      RecordStore store(folder / "new/records.db", Write);
      for (int trial = 0; trial < 10; ++trial) store.add(std::vector{sample_record((10 * child) + trial)});
      return true;
    });
  }
  for (const pid_t child : children) EXPECT_EQ(status_of(child), 0);
  EXPECT_EQ(records_in(folder / "new/records.db").size(), 40);
}

TEST_F(Store, FinishedTrialsSurviveAKillInTheMiddleOfAWrite) {
  const pid_t child = in_child([&] {
    RecordStore store(db, Write);
    store.add(std::vector{sample_record(0)});
    Connection writer(db, false);
    writer.query("PRAGMA cache_size = 1");
    writer.transaction([&] {
      writer.query("DELETE FROM records");
      writer.query("INSERT INTO computations VALUES ('large', zeroblob(1000000))");
      kill(getpid(), SIGKILL);
    });
    return true;
  });
  ASSERT_EQ(WTERMSIG(status_of(child)), SIGKILL);
  ASSERT_TRUE(fs::exists(folder / "records.db-journal"));
  EXPECT_EQ(records_in(db), std::vector{sample_record(0)});
  EXPECT_EQ(add_records(db, {sample_record(1)}), 1);
}

TEST_F(Store, RefusesFilesThatAreNotOurs) {
  for (const std::string& bytes : {std::string("x"), std::string(5000, '?')}) {
    folder.write("records.db", bytes);
    expect_refused("is not a Loopwright database: it has no SQLite header");
  }
  fs::remove(db);
  Connection(db, true).query("CREATE TABLE records (name)");
  expect_refused("it is another program's SQLite file");
  EXPECT_THAT(error_text([&] { records_in(folder / ""); }), HasSubstr("it is not a regular file"));
}

TEST_F(Store, RefusesANewerFormat) {
  add_records(db, {});
  Connection(db, false).query("PRAGMA user_version = 3");
  expect_refused("has format 3, but this Loopwright reads only up to 2");
}

TEST_F(Store, RefusesADamagedFile) {
  std::vector<Record> records(200);
  for (int number = 0; number < 200; ++number) records[number] = sample_record(number);
  add_records(db, records);
  const std::string whole = folder.read("records.db");
  for (const std::string& bytes : {whole.substr(0, 50), whole.substr(0, whole.size() / 2),
                                   std::string(whole).replace(whole.size() - 8192, 4096, 4096, '\xff')}) {
    folder.write("records.db", bytes);
    expect_refused("is damaged");
  }
  folder.write("records.db", std::string(whole).replace(whole.rfind("by 199"), 6, "by 198"));
  EXPECT_THAT(error_text([&] { records_in(db); }),
              HasSubstr("is damaged: record 200 does not match its digest"));
}

TEST_F(Store, NoticesADamagedMeasurement) {
  for (const std::string column : {"gain", "seconds", "incumbent_seconds", "holes", "family"}) {
    fs::remove(db);
    add_records(db, {sample_record(0, Accepted, 2)});
    Connection(db, false).query("UPDATE records SET " + column + " = 9");
    EXPECT_THAT(error_text([&] { return best(); }), HasSubstr("does not match its digest")) << column;
  }
}

}  // namespace
}  // namespace lw::records
