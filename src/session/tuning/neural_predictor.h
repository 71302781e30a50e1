#pragma once

#include <filesystem>
#include <memory>

#include "cost/model.h"

namespace lw {

/// A cost model in an ONNX file, which this compiler runs on the calling thread.
std::unique_ptr<Predictor> load_neural_predictor(const std::filesystem::path& file);

}  // namespace lw
