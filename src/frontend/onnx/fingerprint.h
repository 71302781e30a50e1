#pragma once

#include "frontend/onnx/file.h"

namespace lw::importer {

// Databases hold these hashes, so they can never change.

/// Of all that decides a model's results.
std::string fingerprint_of(const ModelFile& file);
/// The same without the values of its weights.
std::string outline_of(const ModelFile& file);

}  // namespace lw::importer
