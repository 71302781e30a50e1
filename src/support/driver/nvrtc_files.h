#pragma once

#include <filesystem>
#include <optional>
#include <vector>

#include "support/driver/shared_library.h"

// Where toolkits and pip's wheels put NVRTC and the headers that kernels include.

namespace lw::driver {

/// The compute capabilities that an NVRTC compiles for, such as 90.
std::vector<int> architectures_of(const SharedLibrary& nvrtc);

/// The newest NVRTC, up to this major release, that has the architecture. If none has it, the newest that has
/// an earlier one, or else the newest of all. Throws Error if there is none.
SharedLibrary load_nvrtc(int newest_release, std::optional<int> capability = {});

/// Those of the toolkit or the wheels that `nvrtc` came with.
std::vector<std::filesystem::path> cuda_header_folders(const SharedLibrary& nvrtc);

}  // namespace lw::driver
