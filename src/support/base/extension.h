#pragma once

#include <algorithm>
#include <cctype>
#include <filesystem>
#include <string_view>

namespace lw::inline base {

/// Whether a file's name ends in `extension`, in any case. Give it in lower case, as in ".jsonl.gz".
inline bool has_extension(const std::filesystem::path& file, std::string_view extension) {
  std::string name = file.filename();
  std::ranges::transform(name, name.begin(), [](unsigned char letter) { return std::tolower(letter); });
  return name.ends_with(extension);
}

}  // namespace lw::inline base
