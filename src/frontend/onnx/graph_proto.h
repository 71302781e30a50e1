#pragma once

#include "frontend/onnx/file.h"

namespace onnx {
class ModelProto;
}

namespace lw::importer {

struct Definitions {
  FileGraph main;
  /// Those that the model uses, by the `op` of their calls.
  std::map<std::string, FileGraph> functions;
};

/// Takes the weights out of `model`. Before anything else, refuses all unsupported operators in one message.
Definitions take_definitions(onnx::ModelProto& model, const std::filesystem::path& file);

}  // namespace lw::importer
