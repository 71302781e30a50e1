#pragma once

#include "frontend/onnx/file.h"

namespace lw::importer {

// A graph is compiled for known sizes, or for open ones that the inputs give. Where data decides a size or a
// branch, the model is therefore cut into pieces, each of which is such a graph. The nodes between the pieces
// are left for the session to carry out.
//
//   mask = Greater(x, 0)          piece 0: mask = Greater(x, 0)
//   at = NonZero(mask)        =>  NonZero(mask)
//   y = GatherND(x, at)           piece 1: y = GatherND(x, at)

/// Where a run keeps a value that passes from one step to another.
using Register = size_t;

struct FlowBlock;

struct FlowStep {
  /// Into `Flow::pieces`. Otherwise the step is `node`.
  std::optional<size_t> piece;
  /// Its bodies have no nodes. Those are in `blocks`.
  FileNode node;
  std::vector<FlowBlock> blocks;
  /// Nothing for one that is skipped.
  std::vector<std::optional<Register>> inputs;
  std::vector<std::optional<Register>> outputs;
  /// For each output of a piece, whether its elements come from data rather than from sizes.
  std::vector<bool> gives_data;
  /// The registers that no later step reads.
  std::vector<Register> finished;
};

/// A model, a branch or the body of a loop.
struct FlowBlock {
  std::vector<Register> inputs;
  std::vector<Register> outputs;
  std::vector<FlowStep> steps;
};

struct Flow {
  FlowBlock main;
  std::vector<Body> pieces;
  size_t registers = 0;
  /// The weights that a step other than a piece reads.
  std::vector<std::pair<Register, Array>> constants;
  /// Why the model is not one graph, for messages: `Loop node "decoder"`.
  std::string cause;
};

/// Nothing for a model that is one graph.
std::optional<Flow> cut_into_flow(const ModelFile& file);

}  // namespace lw::importer
