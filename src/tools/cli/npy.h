#pragma once

#include <filesystem>
#include <iosfwd>

#include "loopwright/array.h"

namespace lw::cli {

/// Reads NumPy's format, versions 1 to 3, in either order of axes and of bytes.
/// The message of its Error does not name the file.
loopwright::Array read_npy(std::istream& file);

/// Replaces `path` only once the new file is complete.
void write_npy(const std::filesystem::path& path, const loopwright::Array& array);

}  // namespace lw::cli
