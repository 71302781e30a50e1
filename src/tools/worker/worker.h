#pragma once

#include "loopwright/export.h"

/// The whole of the program `loopwright-worker`, whose argument picks a service. Exported for it alone: this
/// is not public API.
extern "C" LOOPWRIGHT_API int loopwright_worker_main(int argc, char** argv);
