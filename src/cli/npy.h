#pragma once

#include <filesystem>

#include "loopwright/array.h"

namespace lw::cli {

/// Reads NumPy's format, versions 1 to 3, in either order of axes and of bytes.
loopwright::Array read_npy(const std::filesystem::path& path);

/// Replaces `path` only once the new file is complete.
void write_npy(const std::filesystem::path& path, const loopwright::Array& array);

}  // namespace lw::cli
