#include "frontend/onnx/expand_nodes.h"
#include <algorithm>
#include <set>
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

bool gives_weights_in_blocks(const FileNode& node, const loopwright::NamedArrays& weights) {
  if (node.op != "DequantizeLinear" || node.inputs.size() < 2 || node.outputs.size() != 1 ||
      !weights.contains(node.inputs[0]))
    return false;
  const Array& integers = weights.at(node.inputs[0]);
  const auto block = node.attribute_or<int64_t>("block_size", 0);
  const auto axis = node.attribute_or<int64_t>("axis", 1);
  const bool is_narrow =
      is_integer(integers.type()) && !is_float8(integers.type()) && size_of(integers.type()) == 1;
  return is_narrow && integers.shape().size() == 2 && block > 1 && block <= integers.shape()[0] &&
         block * bits_of(integers.type()) % 8 == 0 && (axis == 0 || axis == -2) &&
         node.attribute_or<int64_t>("output_dtype", 0) == 0;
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

void join_block_products(Body& body, const loopwright::NamedArrays& weights) {
  std::map<std::string, FileNode> sources;
  std::set<std::string> read(body.outputs.begin(), body.outputs.end());
  for (FileNode& node : body.nodes) {
    if (gives_weights_in_blocks(node, weights)) sources.emplace(node.outputs.front(), node);
    if (node.op == "MatMul" && node.inputs.size() == 2 && sources.contains(node.inputs[1])) {
      const FileNode& source = sources.at(node.inputs[1]);
      node.op = kMatMulOfBlocks;
      node.inputs = ops::joined({node.inputs[0]}, source.inputs);
      node.attributes.emplace("block_size", source.attribute_or<int64_t>("block_size", 0));
    }
    if (!sources.empty()) std::ranges::copy(node.reads(), std::inserter(read, read.end()));
  }
  std::erase_if(body.nodes, [&](const FileNode& node) {
    return node.outputs.size() == 1 && sources.contains(node.outputs.front()) &&
           !read.contains(node.outputs.front());
  });
}

}  // namespace lw::importer
