#pragma once

#include <filesystem>
#include <vector>

#include "driver/shared_library.h"

// Where toolkits and pip's wheels put NVRTC and the headers that kernels include.

namespace lw::driver {

/// The newest NVRTC up to this major release. Throws Error if there is none.
SharedLibrary load_nvrtc(int newest_release);

/// Those of the toolkit or the wheels that `nvrtc` came with.
std::vector<std::filesystem::path> cuda_header_folders(const SharedLibrary& nvrtc);

}  // namespace lw::driver
