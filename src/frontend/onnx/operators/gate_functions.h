#pragma once

#include "frontend/onnx/node_reader.h"

namespace lw::importer {

using GateFunction = std::function<Expr(const Expr&)>;

/// The activations of a recurrent node, for each direction in turn. `usual` names those of one direction.
std::vector<GateFunction> read_gate_functions(NodeReader& node, const std::vector<std::string>& usual,
                                              size_t directions);

}  // namespace lw::importer
