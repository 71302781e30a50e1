#include "frontend/onnx/expand_nodes.h"
#include <utility>
#include "frontend/onnx/operators.h"

namespace lw::importer {
namespace {

std::optional<FileNode> helper_for(FileNode& node) {
  FileNode helper{.name = node.name, .opset = node.opset};
  if (node.op.starts_with("Random") || node.op == "Bernoulli" || node.op == "Multinomial") {
    helper.op = kRandomKey;
    helper.attributes.insert(node.attributes.extract("seed"));
    return helper;
  }
  if (node.op != "RoiAlign" || node.inputs.size() != 3 ||
      node.attribute_or<int64_t>("sampling_ratio", 0) != 0)
    return std::nullopt;
  helper.op = kRoiSamples;
  helper.inputs = {node.inputs[1]};
  helper.attributes = node.attributes;
  return helper;
}

}  // namespace

void expand_nodes(Body& body) {
  for (FileNode& node : std::exchange(body.nodes, {})) {
    if (std::optional<FileNode> helper = node.outputs.empty() ? std::nullopt : helper_for(node)) {
      helper->outputs = {node.inputs.emplace_back(node.outputs.front() + "#" + helper->op)};
      body.nodes.push_back(std::move(*helper));
    }
    body.nodes.push_back(std::move(node));
  }
}

}  // namespace lw::importer
