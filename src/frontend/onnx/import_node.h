#pragma once

#include <optional>
#include <vector>

#include "frontend/graph/graph.h"
#include "frontend/onnx/file.h"

namespace lw::importer {

/// What a name in the file stands for.
struct Imported {
  graph::ValueId value;
  /// For an f16 that comes from arithmetic: the f32 value that it is rounded from. Further arithmetic reads
  /// this one, so that no result depends on which nodes are fused.
  std::optional<graph::ValueId> unrounded;
};

/// A node's inputs or outputs, with nothing for one that is skipped.
using ImportedList = std::vector<std::optional<Imported>>;

/// Adds a node of the file to the graph, and gives its outputs.
ImportedList import_node(const FileNode& node, const ImportedList& inputs, graph::Graph& graph);

}  // namespace lw::importer
