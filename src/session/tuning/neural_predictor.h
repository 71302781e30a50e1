#pragma once

#include <filesystem>
#include <memory>

#include "tuner/cost/model.h"

namespace lw::tuning {

/// A cost model in an ONNX file, which this compiler runs on the calling thread.
std::unique_ptr<cost::Predictor> load_neural_predictor(const std::filesystem::path& file);

}  // namespace lw::tuning
