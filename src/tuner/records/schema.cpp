#include "tuner/records/schema.h"

#include <array>
#include <sstream>

#include "support/base/cache_folder.h"
#include "support/base/error.h"
#include "tuner/records/json_lines.h"
#include "tuner/records/record.h"

namespace lw::records {
namespace {

namespace fs = std::filesystem;

constexpr std::uint32_t kApplicationId = 0x4c6f6f70;  // "Loop"
constexpr std::uint32_t kSchemaVersion = 2;

/// Format 1. A new file is made in it, and then migrated like an old one.
constexpr std::array<std::string_view, 4> kSchema{
    "CREATE TABLE computations (key TEXT PRIMARY KEY, text TEXT NOT NULL)",
    "CREATE TABLE records (id INTEGER PRIMARY KEY, digest TEXT NOT NULL UNIQUE, "
    "task TEXT NOT NULL REFERENCES computations, family TEXT NOT NULL, variant TEXT NOT NULL REFERENCES "
    "computations, "
    "schedule TEXT NOT NULL, holes TEXT NOT NULL, target TEXT NOT NULL, threads INTEGER NOT NULL, "
    "compiler TEXT NOT NULL, status TEXT NOT NULL, failure TEXT NOT NULL, seconds REAL NOT NULL, "
    "incumbent_seconds REAL NOT NULL, gain REAL NOT NULL, measured_at INTEGER NOT NULL)",
    "CREATE INDEX trials ON records (task, target, threads)",
    "CREATE INDEX winners ON records (task, target, threads, gain) WHERE status = 'accepted'",
};

std::uint32_t big_endian_at(std::string_view bytes, std::size_t offset) {
  std::uint32_t value = 0;
  for (const char byte : bytes.substr(offset, 4)) value = (value << 8U) | static_cast<unsigned char>(byte);
  return value;
}

/// Looks at the bytes themselves, since even a query can make SQLite replay a foreign file's journal.
void check_header(const Connection& connection, const fs::path& path) {
  constexpr std::size_t kHeaderBytes = 100;
  constexpr std::size_t kUserVersionAt = 60;
  constexpr std::size_t kApplicationIdAt = 68;
  const std::string header = connection.first_bytes(kHeaderBytes);
  if (header.empty()) return;
  if (std::istringstream start(header); starts_like_export(start)) {
    fail("{} is an export, not a database: add it to one with `db import`", path.string());
  }
  if (!header.starts_with("SQLite format 3")) {
    fail(
        "{} is damaged or is not a Loopwright database: it has no SQLite header; move it away, or choose "
        "another",
        path.string());
  }
  if (header.size() < kHeaderBytes) connection.refuse_damaged("it ends inside its header");
  if (big_endian_at(header, kApplicationIdAt) != kApplicationId) {
    fail("{} is not a Loopwright database: it is another program's SQLite file", path.string());
  }
  if (const std::uint32_t version = big_endian_at(header, kUserVersionAt); version > kSchemaVersion) {
    fail("the database {} has format {}, but this Loopwright reads only up to {}: upgrade Loopwright",
         path.string(), version, kSchemaVersion);
  }
}

/// Whether the file is there. Refuses anything else that has its name.
bool file_exists(const fs::path& path) {
  std::error_code error;
  const fs::file_status status = fs::status(path, error);
  if (status.type() == fs::file_type::not_found) return false;
  if (error) fail("cannot open the database {}: {}", path.string(), error.message());
  if (!fs::is_regular_file(status))
    fail("cannot open the database {}: it is not a regular file", path.string());
  return true;
}

bool has_tables(Connection& connection) {
  return connection.query_integer("SELECT count(*) FROM sqlite_schema") > 0;
}

bool has_format_1(Connection& connection) { return connection.query_integer("PRAGMA user_version") < 2; }

void migrate(Connection& connection) {
  if (!has_format_1(connection)) return;
  connection.query("ALTER TABLE records ADD COLUMN baseline TEXT NOT NULL DEFAULT ''");
  connection.query("UPDATE records SET status = 'withdrawn', failure = '' WHERE failure = ?",
                   {kWithdrawalInFormat1});
  connection.query(fmt::format("PRAGMA user_version = {}", kSchemaVersion));
}

/// A reader must not change the file. A temporary view hides the table of its name, from this connection
/// only.
void view_as_migrated(Connection& connection) {
  if (!has_format_1(connection)) return;
  connection.query("PRAGMA temp_store = MEMORY");
  connection.query(fmt::format(
      "CREATE TEMP VIEW records AS SELECT id, digest, task, family, variant, schedule, holes, target, "
      "threads, compiler, iif(failure = '{0}', 'withdrawn', status) AS status, "
      "iif(failure = '{0}', '', failure) AS failure, seconds, incumbent_seconds, gain, measured_at, "
      "'' AS baseline FROM main.records",
      kWithdrawalInFormat1));
}

}  // namespace

fs::path default_database_path() {
  const fs::path folder = cache_folder();
  return folder.empty() ? folder : folder / "records.db";
}

std::unique_ptr<Connection> open_for_reading(const fs::path& path) {
  if (!file_exists(path)) return nullptr;
  auto connection = std::make_unique<Connection>(path, false);
  check_header(*connection, path);
  if (!has_tables(*connection)) return nullptr;
  view_as_migrated(*connection);
  return connection;
}

std::unique_ptr<Connection> open_for_writing(const fs::path& path) {
  if (path.empty()) fail("there is no cache folder for the database: set HOME, or name a database file");
  if (!file_exists(path) && path.has_parent_path()) {
    std::error_code error;
    fs::create_directories(path.parent_path(), error);
    if (error) fail("cannot create the folder for the database {}: {}", path.string(), error.message());
  }
  auto connection = std::make_unique<Connection>(path, true);
  check_header(*connection, path);
  if (connection->is_read_only()) fail("cannot write to the database {}: it is read-only", path.string());
  check_integrity(*connection);
  // Under the write lock, so that only one of two processes that start together makes the tables.
  connection->transaction([&] {
    if (!has_tables(*connection)) {
      connection->query(fmt::format("PRAGMA application_id = {}", kApplicationId));
      connection->query("PRAGMA user_version = 1");
      for (const std::string_view statement : kSchema) connection->query(statement);
    }
    migrate(*connection);
    connection->query(
        "CREATE TABLE IF NOT EXISTS networks (digest TEXT PRIMARY KEY, model TEXT NOT NULL, record TEXT NOT "
        "NULL)");
  });
  return connection;
}

void check_integrity(Connection& connection) {
  connection.query("PRAGMA quick_check(1)", {}, [&](const ResultRow& row) {
    const std::string finding = row.text(0);
    // A heading may come before the finding itself.
    if (finding != "ok") connection.refuse_damaged(finding.substr(finding.rfind('\n') + 1));
  });
}

}  // namespace lw::records
