#include "loopwright/database.h"

#include <gmock/gmock.h>

#include "support/base/error_text.h"
#include "support/base/scratch_folder.h"
#include "tuner/records/samples.h"

namespace lw::records {
namespace {

using loopwright::export_records;
using loopwright::import_records;
using loopwright::list_records;
using loopwright::merge_records;
using enum Record::Status;
using testing::EndsWith;

struct Database : testing::Test {
  ScratchFolder folder;
  std::filesystem::path source = folder / "source.db";
  std::filesystem::path copy = folder / "copy.db";
  std::filesystem::path exported = folder / "records.jsonl";
  std::vector<Record> records{sample_record(0, Accepted, 1.25), sample_record(1),
                              sample_record(2, Failed, 0)};

  Database() { add_records(source, records); }

  /// Imports a good file, and then the same with one edit.
  [[nodiscard]] std::string import_error(const std::string& from, const std::string& to) const {
    export_records(source, exported);
    std::string text = folder.read("records.jsonl");
    folder.write("bad.jsonl", text.replace(text.rfind(from), from.size(), to));
    return error_text([&] { import_records(copy, {exported, folder / "bad.jsonl"}); });
  }
};

TEST_F(Database, ListsEachTask) {
  const loopwright::RecordListing listing = list_records(source);
  EXPECT_EQ(listing.records, 3);
  ASSERT_EQ(listing.tasks.size(), 1);
  EXPECT_EQ(listing.tasks[0].task, sample_key().task);
  EXPECT_EQ(listing.tasks[0].failed, 1);
  EXPECT_EQ(listing.tasks[0].speedup, 1.25);
  EXPECT_EQ(listing.tasks[0].latency_ms, records[0].seconds * 1e3);
  EXPECT_EQ(list_records(copy).records, 0);
  EXPECT_FALSE(std::filesystem::exists(copy));
}

TEST_F(Database, AnExportImportsExactlyAndOnlyOnce) {
  EXPECT_EQ(export_records(source, exported), 3);
  EXPECT_EQ(import_records(copy, {exported}), 3);
  EXPECT_EQ(import_records(copy, {exported}), 0);
  EXPECT_EQ(import_records(source, {exported}), 0);
  EXPECT_EQ(records_in(copy), records);
}

TEST_F(Database, ReadsTheFirstExportFormat) {
  folder.write(
      "records.jsonl",
      R"({"format":"loopwright-records","version":1,"records":1})"
      "\n"
      R"({"computation":"input A: f32[4]\noutput B[i < 4] = A[i]","family":"f","variant":"",)"
      R"("schedule":"vectorize i","holes":[4],"target":"t","threads":1,)"
      R"("compiler":"0.1.0","status":"accepted","failure":"","seconds":1,"incumbent_seconds":2,"gain":2,)"
      R"("measured_at":5})");
  EXPECT_EQ(import_records(copy, {exported}), 1);
  EXPECT_EQ(list_records(copy).tasks.at(0).speedup, 2);
}

TEST_F(Database, ABadImportNamesTheLineAndAddsNothing) {
  EXPECT_THAT(import_error("\"threads\":2", "\"threads\":0"), EndsWith("bad.jsonl:4: 'threads' cannot be 0"));
  EXPECT_THAT(import_error("\"gain\":1.25", "\"gain\":-1"), EndsWith(":2: 'gain' must be positive"));
  EXPECT_THAT(import_error("\"schedule\"", "\"plan\""), EndsWith(":4: 'schedule' is missing"));
  EXPECT_THAT(import_error("}", ""), EndsWith(":4: the line is not a JSON object"));
  EXPECT_THAT(import_error("\"records\":3", "\"records\":4"),
              EndsWith("ends after 3 records, but its first line counts 4"));
  EXPECT_THAT(import_error("\"version\":2", "\"version\":3"),
              EndsWith("reads only up to 2: upgrade Loopwright"));
  EXPECT_THAT(error_text([&] { import_records(copy, {source}); }),
              EndsWith(":1: this is a database, not an export: use `db merge`"));
  EXPECT_THAT(import_error("loopwright-records", "notes"),
              EndsWith(":1: this is not an export of Loopwright records"));
  EXPECT_THAT(import_error("split", "spl1t"), testing::HasSubstr("bad.jsonl:4: schedule:1:"));
  EXPECT_THAT(import_error("A[i]", "C[i]"), testing::HasSubstr("bad.jsonl:4: computation:3:"));
  EXPECT_THAT(import_error("A[j]", "C[j]"), testing::HasSubstr("bad.jsonl:3: variant:3:"));
  EXPECT_THAT(error_text([&] { import_records(copy, {folder / "none"}); }),
              EndsWith("none: No such file or directory"));
  EXPECT_THAT(error_text([&] { import_records(copy, {folder / ""}); }), EndsWith(": Is a directory"));
  EXPECT_FALSE(std::filesystem::exists(copy));
}

TEST_F(Database, AMergeKeepsTheBetterOfTwoBests) {
  add_records(copy, {sample_record(1), sample_record(7, Accepted, 1.1)});
  EXPECT_THAT(error_text([&] { merge_records(copy, {source, folder / "none.db"}); }),
              EndsWith("none.db does not exist"));
  EXPECT_EQ(merge_records(copy, {source}), 2);
  EXPECT_EQ(merge_records(copy, {source, copy}), 0);
  EXPECT_EQ(list_records(copy).tasks.at(0).speedup, 1.25);
}

TEST_F(Database, AnExportCannotReplaceItsDatabase) {
  EXPECT_THAT(error_text([&] { export_records(source, source); }), EndsWith("it is the database itself"));
  EXPECT_THAT(error_text([&] { export_records(source, folder / "none/x"); }),
              EndsWith("none/x: No such file or directory"));
  EXPECT_EQ(records_in(source), records);
}

TEST_F(Database, AnExportReplacesOnlyAnEarlierExport) {
  add_records(copy, {sample_record(7)});
  folder.write("notes.txt", "notes\n");
  std::filesystem::create_symlink(copy, folder / "link");
  for (const char* name : {"copy.db", "notes.txt", "link"}) {
    const std::string before = folder.read(name);
    EXPECT_THAT(error_text([&] { export_records(source, folder / name); }),
                EndsWith("the file exists, and is not an earlier export"));
    EXPECT_EQ(folder.read(name), before);
  }
  folder.write("records.jsonl", "");
  EXPECT_EQ(export_records(copy, exported), 1);
  EXPECT_EQ(export_records(source, exported), 3);
}

}  // namespace
}  // namespace lw::records
