#pragma once

#include "frontend/onnx/file.h"

namespace lw::importer {

/// A hash of all that decides a model's results. Databases hold it, so it can never change.
std::string fingerprint_of(const ModelFile& file);

}  // namespace lw::importer
