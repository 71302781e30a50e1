#pragma once

#include "frontend/onnx/file.h"

namespace lw::importer {

/// Moves each node behind those that it needs, and otherwise keeps their order. Refuses a cycle.
void put_in_order(Body& body);

}  // namespace lw::importer
