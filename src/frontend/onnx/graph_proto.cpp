#include "frontend/onnx/graph_proto.h"

#include <fmt/format.h>
#include <onnx.pb.h>

#include <set>

#include "frontend/onnx/context.h"
#include "frontend/onnx/operators.h"
#include "frontend/onnx/tensor_proto.h"

namespace lw::importer {
namespace {

template <typename Message>
using List = google::protobuf::RepeatedPtrField<Message>;

bool is_standard(const std::string& domain) { return domain.empty() || domain == "ai.onnx"; }

std::string qualified(const std::string& domain, const std::string& name, const std::string& overload) {
  return (is_standard(domain) ? "" : domain + ".") + name + (overload.empty() ? "" : ":" + overload);
}

std::string op_of(const onnx::NodeProto& node) {
  return qualified(node.domain(), node.op_type(), node.overload());
}

/// The highest import counts. What declares none can use no standard operator.
int standard_opset(const List<onnx::OperatorSetIdProto>& opsets) {
  std::optional<int64_t> highest;
  for (const onnx::OperatorSetIdProto& opset : opsets) {
    if (is_standard(opset.domain()) && (!highest || opset.version() > *highest)) highest = opset.version();
  }
  if (!highest) return 0;
  if (*highest < kOldestOpset || *highest > kNewestOpset) {
    fail("opset {} is not supported; convert the model to one from {} to {}", *highest, kOldestOpset,
         kNewestOpset);
  }
  return static_cast<int>(*highest);
}

/// Finds the functions that a model uses, and the operators that it needs and we lack.
class Survey {
 public:
  explicit Survey(onnx::ModelProto& model) {
    for (onnx::FunctionProto& function : *model.mutable_functions())
      defined_.emplace(qualified(function.domain(), function.name(), function.overload()), &function);
    visit(model.graph().node(), standard_opset(model.opset_import()));
    while (!pending_.empty()) {
      const onnx::FunctionProto& function = *pending_.back();
      pending_.pop_back();
      visit(function.node(), standard_opset(function.opset_import()));
    }
  }

  std::map<std::string, onnx::FunctionProto*> used;
  std::set<std::string> unsupported;

 private:
  void visit(const List<onnx::NodeProto>& nodes, int opset) {
    for (const onnx::NodeProto& node : nodes) {
      const std::string name = op_of(node);
      const Operator* found = find_operator(name);
      if (const auto function = defined_.find(name); function != defined_.end()) {
        if (used.insert(*function).second) pending_.push_back(function->second);
      } else if (found == nullptr) {
        unsupported.insert(name);
      } else if (found->since > opset) {
        unsupported.insert(fmt::format("{} (not in opset {})", name, opset));
      }
      for (const onnx::AttributeProto& attribute : node.attribute()) visit(attribute.g().node(), opset);
    }
  }

  std::map<std::string, onnx::FunctionProto*> defined_;
  std::vector<const onnx::FunctionProto*> pending_;
};

/// An unknown size is taken for 0, and an unknown type for f32.
Array empty_stack_of(const onnx::TypeProto::Tensor& tensor) {
  Shape shape{0};
  for (const auto& dimension : tensor.shape().dim())
    shape.push_back(std::max<int64_t>(dimension.dim_value(), 0));
  try {
    return {element_type(tensor.elem_type()), shape};
  } catch (const Error&) {
    return {DType::F32, {0}};
  }
}

class Converter {
 public:
  Converter(std::filesystem::path file, int opset) : file_(std::move(file)), opset_(opset) {}

  [[nodiscard]] FileGraph take(onnx::GraphProto& proto) const {
    if (proto.sparse_initializer_size() > 0) fail("sparse initializers are not supported");
    FileGraph graph;
    for (const onnx::ValueInfoProto& input : proto.input()) graph.inputs.push_back(input.name());
    for (const onnx::ValueInfoProto& output : proto.output()) {
      graph.outputs.push_back(output.name());
      graph.empty_stacks.push_back(empty_stack_of(output.type().tensor_type()));
    }
    for (onnx::NodeProto& node : *proto.mutable_node()) graph.nodes.push_back(take(node));
    for (onnx::TensorProto& tensor : *proto.mutable_initializer()) {
      in_context(fmt::format("initializer {:?}", tensor.name()), [&] {
        if (!graph.initializers.emplace(tensor.name(), take_tensor(tensor, file_)).second)
          fail("it is defined twice");
      });
    }
    return graph;
  }

  [[nodiscard]] FileGraph take(onnx::FunctionProto& proto) const {
    FileGraph graph{.inputs = {proto.input().begin(), proto.input().end()},
                    .outputs = {proto.output().begin(), proto.output().end()},
                    .defaults = take(*proto.mutable_attribute_proto())};
    for (onnx::NodeProto& node : *proto.mutable_node()) graph.nodes.push_back(take(node));
    return graph;
  }

 private:
  [[nodiscard]] FileNode take(onnx::NodeProto& proto) const {
    FileNode node{.op = op_of(proto),
                  .name = proto.name().empty() && proto.output_size() > 0 ? proto.output(0) : proto.name(),
                  .inputs = {proto.input().begin(), proto.input().end()},
                  .outputs = {proto.output().begin(), proto.output().end()},
                  .opset = opset_};
    in_context(describe(node), [&] {
      if (std::max(node.inputs.size(), node.outputs.size()) > kMaxNodeValues)
        fail("it has more inputs or outputs than the limit of {}", kMaxNodeValues);
      node.attributes = take(*proto.mutable_attribute());
    });
    return node;
  }

  [[nodiscard]] Attributes take(List<onnx::AttributeProto>& list) const {
    Attributes attributes;
    for (onnx::AttributeProto& attribute : list) {
      if (!attributes.emplace(attribute.name(), take(attribute)).second)
        fail("the attribute {:?} is given twice", attribute.name());
    }
    return attributes;
  }

  [[nodiscard]] Attribute take(onnx::AttributeProto& attribute) const {
    if (!attribute.ref_attr_name().empty()) return AttributeReference{attribute.ref_attr_name()};
    switch (attribute.type()) {
      case onnx::AttributeProto::INT: return attribute.i();
      case onnx::AttributeProto::FLOAT: return attribute.f();
      case onnx::AttributeProto::STRING: return attribute.s();
      case onnx::AttributeProto::INTS: return Shape(attribute.ints().begin(), attribute.ints().end());
      case onnx::AttributeProto::FLOATS:
        return std::vector(attribute.floats().begin(), attribute.floats().end());
      case onnx::AttributeProto::STRINGS:
        return std::vector<std::string>(attribute.strings().begin(), attribute.strings().end());
      case onnx::AttributeProto::TENSOR: return take_tensor(*attribute.mutable_t(), file_);
      case onnx::AttributeProto::GRAPH:
        return std::make_shared<const FileGraph>(take(*attribute.mutable_g()));
      default: return {};
    }
  }

  std::filesystem::path file_;
  int opset_;
};

}  // namespace

Definitions take_definitions(onnx::ModelProto& model, const std::filesystem::path& file) {
  const Survey survey(model);
  if (!survey.unsupported.empty()) fail("unsupported operators: {}", fmt::join(survey.unsupported, ", "));
  Definitions definitions{Converter(file, standard_opset(model.opset_import())).take(*model.mutable_graph())};
  for (const auto& [name, function] : survey.used)
    definitions.functions.emplace(name,
                                  Converter(file, standard_opset(function->opset_import())).take(*function));
  return definitions;
}

}  // namespace lw::importer
