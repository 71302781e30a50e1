#pragma once

#include <filesystem>
#include <span>

namespace lw::codegen {

/// Writes a static library of object files for any machine, as `ar` would for its own.
void write_archive(const std::filesystem::path& library, std::span<const std::filesystem::path> objects);

}  // namespace lw::codegen
