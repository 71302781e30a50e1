#pragma once

#include <cerrno>
#include <filesystem>
#include <fstream>
#include <system_error>

#include "support/base/lexer.h"

namespace lw::inline base {

/// Reads one byte more than a parser takes, so that a huge file is refused without being loaded.
inline std::string read_text(const std::filesystem::path& file) {
  std::ifstream stream(file, std::ios::binary);
  std::string text(kMaxTextBytes + 1, '\0');
  stream.read(text.data(), static_cast<std::streamsize>(text.size()));
  if (!stream.is_open() || stream.bad()) {
    fail("cannot read {}: {}", file.string(), std::generic_category().message(errno));
  }
  text.resize(static_cast<size_t>(stream.gcount()));
  return text;
}

}  // namespace lw::inline base
