#include "frontend/onnx/type_inference.h"

#include <fmt/format.h>

#include <algorithm>

#include "frontend/onnx/context.h"

namespace lw::importer {
namespace {

/// A type, or the position of an input that has it.
using TypeSource = std::variant<DType, size_t>;

TypeSource like_input(size_t position) { return position; }

template <typename T>
const T* attribute_of(const FileNode& node, std::string_view name) {
  const auto found = node.attributes.find(name);
  return found == node.attributes.end() ? nullptr : std::get_if<T>(&found->second);
}

TypeSource named_by(const FileNode& node, std::string_view attribute, TypeSource otherwise) {
  const auto* code = attribute_of<int64_t>(node, attribute);
  return code == nullptr || *code == 0 ? otherwise : element_type(*code);
}

bool has_input(const FileNode& node, size_t position) {
  return position < node.inputs.size() && !node.inputs[position].empty();
}

DType type_of_constant(const FileNode& node) {
  if (const auto* tensor = attribute_of<Array>(node, "value")) return tensor->type();
  return node.attributes.contains("value_int") || node.attributes.contains("value_ints") ? DType::I64
                                                                                         : DType::F32;
}

TypeSource source_of_type(const FileNode& node, size_t output) {
  const auto is = [&](std::initializer_list<std::string_view> names) {
    return std::ranges::find(names, node.op) != names.end();
  };
  if (is({"Equal", "Greater", "GreaterOrEqual", "IsInf", "IsNaN", "Less", "LessOrEqual"})) return DType::Bool;
  if (is({"ArgMax", "ArgMin", "NonMaxSuppression", "NonZero", "SequenceLength", "Shape", "Size"}))
    return DType::I64;
  if (is({"OptionalHasElement"})) return DType::Bool;
  if (is({"Unique"}) && output > 0) return DType::I64;
  if (is({"Bernoulli", "RandomNormalLike", "RandomUniformLike"}))
    return named_by(node, "dtype", like_input(0));
  if (is({"RandomNormal", "RandomUniform", "SequenceEmpty"})) return named_by(node, "dtype", DType::F32);
  if (is({"Multinomial"})) return named_by(node, "dtype", DType::I32);
  if (is({"BlackmanWindow", "HammingWindow", "HannWindow", "MelWeightMatrix"}))
    return named_by(node, "output_datatype", DType::F32);
  if (is({"com.microsoft.EmbedLayerNormalization"})) return output == 1 ? DType::I32 : like_input(2);
  if (is({"MaxPool", "TopK"}) && output == 1) return DType::I64;
  if (is({"Dropout"}) && output == 1 && node.opset >= 10) return DType::Bool;
  if (is({"LayerNormalization"}) && output > 0) return named_by(node, "stash_type", DType::F32);
  if (is({"Constant", "ConstantOfShape"})) return type_of_constant(node);
  if (is({"Cast"})) return named_by(node, "to", like_input(0));
  if (is({"EyeLike"})) return named_by(node, "dtype", like_input(0));
  if (is({"CastLike", "Where"})) return like_input(1);
  if (is({"OneHot"})) return like_input(2);

  if (is({"ConvInteger", "MatMulInteger"})) return DType::I32;
  if (is({"QLinearConv", "QLinearMatMul"})) return like_input(7);
  if (is({"com.microsoft.QGemm"}))
    return has_input(node, 8) ? like_input(8) : like_input(has_input(node, 7) ? 0 : 1);
  if (is({"com.microsoft.QLinearConcat", "com.microsoft.QLinearWhere"})) return like_input(1);
  if (is({"com.microsoft.MatMulIntegerToFloat", "com.microsoft.GatherBlockQuantized"})) return like_input(2);
  if (is({"DequantizeLinear", "com.microsoft.DequantizeLinear"}))
    return named_by(node, "output_dtype", like_input(1));
  if (is({"DynamicQuantizeLinear"}) && output != 1) return DType::U8;
  if (is({"QuantizeLinear", "com.microsoft.QuantizeLinear"}))
    return has_input(node, 2) ? like_input(2) : named_by(node, "output_dtype", DType::U8);
  return like_input(0);
}

}  // namespace

TypeInference::TypeInference(const ModelFile& model) {
  for (const loopwright::TensorInfo& input : model.inputs) values_.emplace(input.name, input.type);
  for (const auto& [name, data] : model.initializers) values_.emplace(name, data.type());
  add(model.main);
}

void TypeInference::add(const Body& body) {
  for (const FileNode& node : body.nodes) {
    for (size_t position = 0; position < node.outputs.size(); ++position)
      values_.emplace(node.outputs[position], Result{&node, position});
    if (node.bodies.empty()) continue;
    const Body& inner = node.bodies.front();
    add(inner);
    // A Loop's body has the number of the iteration first, and gives the condition first.
    const size_t skipped = node.op == "Loop" ? 1 : 0;
    for (size_t position = 0; position < std::min(inner.inputs.size(), node.inputs.size()); ++position) {
      if (position < 2 * skipped) {
        values_.emplace(inner.inputs[position], position == 0 ? DType::I64 : DType::Bool);
      } else {
        values_.emplace(inner.inputs[position], node.inputs[position]);
      }
    }
    for (size_t position = 0; position < node.outputs.size() && position + skipped < inner.outputs.size();
         ++position)
      values_.insert_or_assign(node.outputs[position], inner.outputs[position + skipped]);
  }
}

DType TypeInference::type_of(std::string_view name) const {
  // The nodes have no cycle, so the walk back through them ends.
  while (true) {
    const auto found = values_.find(name);
    if (name.empty() || found == values_.end()) fail("the value {:?} is not defined", name);
    if (const auto* type = std::get_if<DType>(&found->second)) return *type;
    if (const auto* same = std::get_if<std::string_view>(&found->second)) {
      name = *same;
      continue;
    }
    const Result result = std::get<Result>(found->second);
    const FileNode& node = *result.node;
    const TypeSource source =
        in_context(describe(node), [&] { return source_of_type(node, result.position); });
    if (const auto* type = std::get_if<DType>(&source)) return *type;
    const size_t input = std::get<size_t>(source);
    if (!has_input(node, input)) fail("{}: input {} is missing", describe(node), input);
    name = node.inputs[input];
  }
}

}  // namespace lw::importer
