#include "frontend/onnx/node_reader.h"

namespace lw::importer {
namespace {

graph::ValueId convert(NodeReader& node, DType type) {
  // It applies only to a type of nothing but exponents.
  node.has_no_effect("round_mode");
  return node.cast(node.input(0), type, node.flag("saturate", true));
}

graph::ValueId import_cast(NodeReader& node) {
  return convert(node, element_type(node.required<int64_t>("to")));
}

graph::ValueId import_cast_like(NodeReader& node) { return convert(node, node.type(node.input(1)).type); }

}  // namespace

std::vector<Operator> conversion_operators() {
  return {
      {"Cast", 1, import_cast},
      {.name = "CastLike", .since = 15, .import = import_cast_like, .unread_inputs = {1}},
  };
}

}  // namespace lw::importer
