#pragma once

#include <cstdlib>
#include <filesystem>

namespace lw::inline base {

/// Ours among the user's cache folders; empty if the user has none.
inline std::filesystem::path cache_folder() {
  const char* cache = std::getenv("XDG_CACHE_HOME");
  if (cache != nullptr && *cache == '/') return std::filesystem::path(cache) / "loopwright";
  const char* home = std::getenv("HOME");
  if (home != nullptr && *home != '\0') return std::filesystem::path(home) / ".cache/loopwright";
  return {};
}

}  // namespace lw::inline base
