#pragma once

#include <filesystem>

#include "support/base/array.h"

namespace onnx {
class TensorProto;
}

namespace lw::importer {

/// Takes the elements out of `tensor`, or reads them from the file beside `model_file` that it names.
Array take_tensor(onnx::TensorProto& tensor, const std::filesystem::path& model_file);

}  // namespace lw::importer
