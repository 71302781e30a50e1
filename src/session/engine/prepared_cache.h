#pragma once

#include <string>

#include "session/engine/executable.h"

namespace lw::engine {

/// Text that is equal for two calls if their kernels prepare the same from the same constants.
std::string prepared_identity(const graph::Plan& plan, const graph::Call& call,
                              const lower::Signature& signature);

/// Fills `executable.prepared`. The results are shared among all the executables of the process. What is new
/// goes into one block of memory.
void prepare_constants(Executable& executable, const ThreadPool& pool);

}  // namespace lw::engine
