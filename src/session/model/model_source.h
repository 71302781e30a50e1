#pragma once

#include <filesystem>
#include <memory>
#include <optional>

#include "session/model/compiling.h"
#include "session/model/kernel_file.h"

namespace lw::model {

/// Enough for any process to open a model.
struct ModelSource {
  std::filesystem::path file;
  /// Takes the place of the file.
  std::optional<loopwright::KernelText> kernel;

  [[nodiscard]] std::unique_ptr<Model> open(const Options& options) const {
    return compiling(options.target,
                     [&] { return kernel ? open_kernel_text(*kernel, options) : open_model(file, options); });
  }
};

}  // namespace lw::model
