#pragma once

#include <cstdint>
#include <filesystem>
#include <functional>
#include <initializer_list>
#include <memory>
#include <string>
#include <string_view>
#include <variant>

struct sqlite3;
struct sqlite3_stmt;

namespace lw::records {

/// One row of a query's result. Columns count from 0.
class ResultRow {
 public:
  explicit ResultRow(sqlite3_stmt* statement) : statement_(statement) {}

  [[nodiscard]] std::int64_t integer(int column) const;
  [[nodiscard]] double real(int column) const;
  [[nodiscard]] std::string text(int column) const;

 private:
  sqlite3_stmt* statement_;
};

/// An open SQLite file. Every failure becomes an Error that names the file.
/// Each call holds a ForkLock, since a child would inherit SQLite's mutexes and its notes of locked files.
class Connection {
 public:
  using Value = std::variant<std::int64_t, double, std::string_view>;

  /// Reads nothing yet. A write-protected file opens for reading only.
  Connection(std::filesystem::path path, bool create);

  /// The start of the file as it is on disk, before SQLite has had the chance to repair anything.
  [[nodiscard]] std::string first_bytes(std::size_t count) const;
  [[nodiscard]] bool is_read_only() const;

  /// Runs one statement, with `values` bound to its parameters.
  void query(std::string_view sql, std::initializer_list<Value> values = {},
             const std::function<void(const ResultRow&)>& on_row = {});
  [[nodiscard]] std::int64_t query_integer(std::string_view sql);
  /// Commits what `body` writes, or nothing if it throws.
  void transaction(const std::function<void()>& body);

  [[noreturn]] void refuse_damaged(std::string_view detail) const;

 private:
  void require(int status) const;

  std::filesystem::path path_;
  std::unique_ptr<sqlite3, int (*)(sqlite3*)> handle_;
};

}  // namespace lw::records
