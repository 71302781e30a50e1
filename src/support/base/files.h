#pragma once

#include <cstddef>
#include <filesystem>
#include <string>
#include <string_view>

namespace lw::inline base {

/// Unpacks a gzipped file. Throws Error if the contents are longer than `most_mebibytes`.
std::string read_file(const std::filesystem::path& file, std::size_t most_mebibytes);

/// Returns false, with errno set, if it fails.
bool sync_to_disk(const std::string& file);

/// Throws Error if `replace_file` plainly could not work.
void check_replaceable(const std::filesystem::path& file);
/// An earlier file stays whole until the new one is complete. A name that ends in ".gz" is compressed.
void replace_file(const std::filesystem::path& file, std::string_view contents);

}  // namespace lw::inline base
