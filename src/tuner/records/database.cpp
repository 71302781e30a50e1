#include "loopwright/database.h"

#include <unistd.h>

#include <cerrno>
#include <fstream>
#include <iterator>
#include <system_error>

#include "support/base/error.h"
#include "support/base/helper_thread.h"
#include "tuner/records/json_lines.h"
#include "tuner/records/store.h"

namespace loopwright {
namespace {

namespace fs = std::filesystem;
using lw::fail;
using lw::records::Contents;
using lw::records::Record;
using lw::records::RecordStore;

std::string last_system_error() { return std::generic_category().message(errno); }

Contents all_records(const RecordStore& store) {
  store.check();
  Contents contents{.networks = store.networks()};
  store.for_each([&](const Record& record) { contents.records.push_back(record); });
  return contents;
}

/// For a source, a missing file is a mistake in its name rather than an empty database.
RecordStore open_source(const fs::path& db) {
  RecordStore store(db, RecordStore::Access::Read);
  if (!db.empty() && !fs::exists(db)) fail("the database {} does not exist", db.string());
  return store;
}

bool write_file(const fs::path& file, const Contents& records) {
  std::ofstream out(file);
  lw::records::write_json_lines(out, records);
  out.close();
  return !out.fail();
}

/// An earlier file of that name stays whole until the new one is complete.
void replace_file(const fs::path& file, const Contents& records) {
  const fs::path partial = fmt::format("{}.{}.partial", file.string(), getpid());
  if (write_file(partial, records) && std::rename(partial.c_str(), file.c_str()) == 0) return;
  const std::string cause = last_system_error();
  std::error_code ignored;
  fs::remove(partial, ignored);
  fail("cannot write {}: {}", file.string(), cause);
}

/// The slip to catch is a database or a model named where the export should be.
void check_replaceable(const fs::path& file) {
  std::error_code ignored;
  if (!fs::is_regular_file(file, ignored) || fs::is_empty(file, ignored)) return;
  std::ifstream in(file);
  if (!lw::records::starts_like_export(in)) {
    fail("cannot export to {}: the file exists, and is not an earlier export", file.string());
  }
}

Contents read_export(const fs::path& file) {
  std::ifstream in(file);
  in.peek();  // A folder opens, and fails only when it is read.
  if (in.fail()) fail("cannot read {}: {}", file.string(), last_system_error());
  return lw::records::read_json_lines(in, file.string());
}

/// Reads every source before it touches `db`.
std::int64_t add_from(const fs::path& db, const std::vector<fs::path>& sources,
                      Contents (*read)(const fs::path&)) {
  Contents all;
  for (const fs::path& source : sources) {
    Contents own = read(source);
    std::ranges::move(own.records, std::back_inserter(all.records));
    std::ranges::move(own.networks, std::back_inserter(all.networks));
  }
  return RecordStore(db, RecordStore::Access::Write).add(all.records, all.networks);
}

}  // namespace

RecordListing list_records(const fs::path& db) {
  const RecordStore store(db, RecordStore::Access::Read);
  store.check();
  RecordListing listing{.db = store.path()};
  for (const auto& [key, records, failed] : store.tallies()) {
    TaskRecords task{
        .task = key.task, .target = key.target, .threads = key.threads, .records = records, .failed = failed};
    if (const std::optional<Record> best = store.best(key, store.latest_baseline(key))) {
      task.speedup = best->gain;
      task.latency_ms = best->seconds * 1e3;
    }
    listing.records += records;
    listing.tasks.push_back(std::move(task));
  }
  return listing;
}

std::int64_t export_records(const fs::path& db, const fs::path& file) {
  const RecordStore store = open_source(db);
  std::error_code ignored;
  if (fs::equivalent(store.path(), file, ignored))
    fail("cannot export to {}: it is the database itself", file.string());
  check_replaceable(file);
  const Contents records = all_records(store);
  const fs::file_status status = fs::symlink_status(file, ignored);
  if (!fs::exists(status) || fs::is_regular_file(status)) {
    replace_file(file, records);
  } else if (!write_file(file, records)) {  // A pipe, a device or a link must stay what it is.
    fail("cannot write {}: {}", file.string(), last_system_error());
  }
  return records.size();
}

std::int64_t import_records(const fs::path& db, const std::vector<fs::path>& exported_files) {
  // Importing parses each computation.
  return lw::with_enough_stack([&] { return add_from(db, exported_files, read_export); });
}

std::int64_t merge_records(const fs::path& db, const std::vector<fs::path>& other_databases) {
  return add_from(db, other_databases, [](const fs::path& other) { return all_records(open_source(other)); });
}

}  // namespace loopwright
