#pragma once

#include "frontend/onnx/graph_proto.h"

namespace lw::importer {

/// The nodes, branches and initializers of a model: one list of nodes, in which every value has a name of its
/// own. Refuses cycles, recursion, and what is beyond the limits in file.h.
ModelFile flatten(const Definitions& definitions);

}  // namespace lw::importer
