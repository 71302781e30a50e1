#include "tuner/records/connection.h"

#include <sqlite3.h>

#include <algorithm>
#include <system_error>

#include "support/base/error.h"
#include "support/base/fork_lock.h"

namespace lw::records {
namespace {

/// Long enough for another process to finish a large import.
constexpr int kLockWaitMilliseconds = 60'000;

int bind_value(sqlite3_stmt* statement, int position, const Connection::Value& value) {
  if (const auto* integer = std::get_if<std::int64_t>(&value))
    return sqlite3_bind_int64(statement, position, *integer);
  if (const auto* real = std::get_if<double>(&value)) return sqlite3_bind_double(statement, position, *real);
  const auto text = std::get<std::string_view>(value);
  // A null pointer would bind NULL.
  return sqlite3_bind_text64(statement, position, text.empty() ? "" : text.data(), text.size(), SQLITE_STATIC,
                             SQLITE_UTF8);
}

int close_connection(sqlite3* handle) {
  const ForkLock lock;
  return sqlite3_close(handle);
}

}  // namespace

std::int64_t ResultRow::integer(int column) const { return sqlite3_column_int64(statement_, column); }

double ResultRow::real(int column) const { return sqlite3_column_double(statement_, column); }

std::string ResultRow::text(int column) const {
  const auto* bytes = static_cast<const char*>(sqlite3_column_blob(statement_, column));
  if (bytes == nullptr) return {};
  return {bytes, static_cast<std::size_t>(sqlite3_column_bytes(statement_, column))};
}

Connection::Connection(std::filesystem::path path, bool create)
    : path_(std::move(path)), handle_(nullptr, close_connection) {
  const ForkLock lock;
  sqlite3* handle = nullptr;
  // Absolute, or SQLite would give names such as ":memory:" and "file:x" a meaning of its own.
  const int status = sqlite3_open_v2(std::filesystem::absolute(path_).c_str(), &handle,
                                     SQLITE_OPEN_READWRITE | (create ? SQLITE_OPEN_CREATE : 0), nullptr);
  handle_.reset(handle);
  if (status == SQLITE_CANTOPEN) {
    fail("cannot open the database {}: {}", path_.string(),
         std::generic_category().message(sqlite3_system_errno(handle)));
  }
  require(status);
  require(sqlite3_busy_timeout(handle, kLockWaitMilliseconds));
}

// Through SQLite's own descriptor: closing a second one would drop every lock that this process has on the
// file.
std::string Connection::first_bytes(std::size_t count) const {
  sqlite3_file* file = nullptr;
  require(sqlite3_file_control(handle_.get(), "main", SQLITE_FCNTL_FILE_POINTER, static_cast<void*>(&file)));
  std::error_code error;
  std::string bytes(std::min<std::uintmax_t>(count, std::filesystem::file_size(path_, error)), '\0');
  if (error) fail("cannot read the database {}: {}", path_.string(), error.message());
  const int status = file->pMethods->xRead(file, bytes.data(), static_cast<int>(bytes.size()), 0);
  // Another process has just rolled back the file's creation.
  if (status == SQLITE_IOERR_SHORT_READ) return {};
  if (status != SQLITE_OK) fail("cannot read the database {}: {}", path_.string(), sqlite3_errstr(status));
  return bytes;
}

bool Connection::is_read_only() const { return sqlite3_db_readonly(handle_.get(), "main") == 1; }

void Connection::query(std::string_view sql, std::initializer_list<Value> values,
                       const std::function<void(const ResultRow&)>& on_row) {
  const ForkLock lock;
  sqlite3_stmt* statement = nullptr;
  require(sqlite3_prepare_v2(handle_.get(), sql.data(), static_cast<int>(sql.size()), &statement, nullptr));
  const std::unique_ptr<sqlite3_stmt, int (*)(sqlite3_stmt*)> owner(statement, sqlite3_finalize);
  int position = 0;
  for (const Value& value : values) require(bind_value(statement, ++position, value));
  int status = sqlite3_step(statement);
  for (; status == SQLITE_ROW; status = sqlite3_step(statement)) {
    if (on_row) on_row(ResultRow(statement));
  }
  require(status);
}

std::int64_t Connection::query_integer(std::string_view sql) {
  std::int64_t result = 0;
  query(sql, {}, [&](const ResultRow& row) { result = row.integer(0); });
  return result;
}

void Connection::transaction(const std::function<void()>& body) {
  const ForkLock lock;
  // Takes the write lock first: two readers that both tried to upgrade could not wait for each other.
  query("BEGIN IMMEDIATE");
  try {
    body();
    query("COMMIT");
  } catch (...) {
    sqlite3_exec(handle_.get(), "ROLLBACK", nullptr, nullptr, nullptr);
    throw;
  }
}

void Connection::refuse_damaged(std::string_view detail) const {
  fail("the database {} is damaged: {}; move it away, or choose another", path_.string(), detail);
}

void Connection::require(int status) const {
  if (status == SQLITE_OK || status == SQLITE_DONE) return;
  // The statements are fixed, so a plain error means that a table or a column has gone.
  if (status == SQLITE_CORRUPT || status == SQLITE_NOTADB || status == SQLITE_ERROR) {
    refuse_damaged(sqlite3_errmsg(handle_.get()));
  }
  fail("cannot use the database {}: {}", path_.string(), sqlite3_errmsg(handle_.get()));
}

}  // namespace lw::records
