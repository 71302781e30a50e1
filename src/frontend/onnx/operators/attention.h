#pragma once

#include "frontend/onnx/node_reader.h"

namespace lw::importer {

/// Turns the heads of `x`, which has four dimensions, by the rows of two tables. `positions` picks those
/// rows, and broadcasts to [batch, positions]. Without it, the tables have a row for each position already.
graph::ValueId rotated(NodeReader& node, graph::ValueId x, size_t position_dimension,
                       std::array<graph::ValueId, 2> cosines_and_sines,
                       std::optional<graph::ValueId> positions, bool is_interleaved);

/// `cap * tanh(x / cap)`, unless `cap` is 0.
graph::ValueId softly_capped(NodeReader& node, graph::ValueId x, double cap);

}  // namespace lw::importer
