#pragma once

#include <chrono>
#include <cstddef>
#include <filesystem>
#include <string>
#include <string_view>

namespace loopwright::autotune {

/// A file that is only appended to, and that nobody else has open in this way. Made if it is missing.
class LogFile {
 public:
  explicit LogFile(std::filesystem::path path);
  LogFile(const LogFile&) = delete;
  LogFile& operator=(const LogFile&) = delete;
  ~LogFile();

  [[nodiscard]] std::string name() const { return path_.string(); }
  [[nodiscard]] std::string contents() const;
  void truncate(std::size_t size);
  /// Writes all of `text`, or none of it and throws.
  void append(std::string_view text);

 private:
  [[noreturn]] void refuse(std::string_view action, int error) const;

  std::filesystem::path path_;
  int descriptor_;
  std::chrono::steady_clock::time_point synced_ = std::chrono::steady_clock::now();
};

}  // namespace loopwright::autotune
