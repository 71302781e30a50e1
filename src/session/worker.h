#pragma once

#include <filesystem>

#include "loopwright/export.h"

/// The whole of the program `loopwright-worker`. Exported for it alone: this is not public API.
extern "C" LOOPWRIGHT_API int loopwright_worker_main();

namespace lw {

/// The worker program, which is installed beside this library.
std::filesystem::path worker_program();

}  // namespace lw
