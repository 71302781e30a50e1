#pragma once

#include "frontend/onnx/graph_proto.h"

namespace lw::importer {

/// The nodes and initializers of a model, with its functions inlined and a name of its own for every value.
/// Refuses cycles, recursion, and what is beyond the limits in file.h.
ModelFile flatten(const Definitions& definitions);

}  // namespace lw::importer
