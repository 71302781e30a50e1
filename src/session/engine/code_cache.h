#pragma once

#include <filesystem>
#include <optional>
#include <string>

#include "session/engine/executable.h"

namespace lw::engine {

struct CompiledTask {
  Choice choice;
  lower::Signature signature;
  std::string object;
};

/// Machine code on disk, a file for each task, for this very build of the library. It only ever saves time: a
/// file that is missing, damaged or cannot be written is a miss. Processes and threads may share it.
class CodeCache {
 public:
  static constexpr std::uintmax_t kMaxBytes = std::uintmax_t{128} << 20;

  /// In the folder that LOOPWRIGHT_CODE_CACHE names, none if that is "off", or else under the user's cache
  /// folder.
  explicit CodeCache(const Target& target);

  /// `request` says all that the code depends on, apart from the target.
  [[nodiscard]] std::optional<CompiledTask> find(const std::string& request) const;
  void store(const std::string& request, const CompiledTask& task) const;
  /// Removes the files that were used longest ago, if together they are too large.
  void trim() const;

 private:
  [[nodiscard]] std::filesystem::path file_for(const std::string& request) const;

  std::filesystem::path folder_;
  std::string build_and_target_;
};

}  // namespace lw::engine
