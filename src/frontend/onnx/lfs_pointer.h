#pragma once

#include <filesystem>
#include <string_view>

// A clone made without Git LFS has a few lines of text in the place of each large file. These refuse such a
// pointer, and call it `name`.

namespace lw::importer {

void refuse_lfs_pointer(std::string_view contents, std::string_view name);
void refuse_lfs_pointer_file(const std::filesystem::path& file, std::string_view name);

}  // namespace lw::importer
