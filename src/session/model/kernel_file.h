#pragma once

#include "session/model/model.h"

namespace lw::model {

/// Kernel text as a model of one task. Its `const` inputs are inputs of the model.
std::unique_ptr<Model> open_kernel_file(const std::filesystem::path& file, const Options& options);
std::unique_ptr<Model> open_kernel_text(const loopwright::KernelText& kernel, const Options& options,
                                        const std::string& name = "kernel");

}  // namespace lw::model
