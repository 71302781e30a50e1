#pragma once

#include <filesystem>
#include <string>
#include <vector>

namespace lw::exporter {

/// A temporary folder in which the user's C compiler works.
class BuildFolder {
 public:
  explicit BuildFolder(std::string c_compiler);
  BuildFolder(const BuildFolder&) = delete;
  BuildFolder& operator=(const BuildFolder&) = delete;
  ~BuildFolder();

  [[nodiscard]] std::filesystem::path path(const std::string& name) const { return folder_ / name; }
  void write(const std::string& name, std::string_view contents) const;
  /// Throws Error with what the compiler has said.
  /// Returns what it printed.
  std::string run_compiler(const std::vector<std::string>& arguments) const;
  /// Replaces `destination` in one step, so that a program that has it open is not harmed.
  void deliver(const std::string& name, const std::filesystem::path& destination) const;

 private:
  std::string c_compiler_;
  std::filesystem::path folder_;
};

}  // namespace lw::exporter
