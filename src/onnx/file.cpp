#include "onnx/file.h"

#include <fmt/format.h>
#include <google/protobuf/io/zero_copy_stream_impl.h>
#include <onnx.pb.h>

#include <cerrno>
#include <fstream>
#include <limits>
#include <set>

#include "onnx/context.h"
#include "onnx/operators.h"
#include "onnx/tensor_proto.h"

namespace lw::importer {
namespace {

namespace fs = std::filesystem;

/// The tag of the IR version, which every writer puts first.
constexpr int kFirstByteOfAModel = 0x08;
constexpr int kReadBlockBytes = 1 << 18;

/// Reads from a stream, so that the weights are never in memory twice.
onnx::ModelProto parse(const fs::path& file) {
  std::error_code error;
  const std::uintmax_t size = fs::file_size(file, error);
  if (error) fail("cannot open {}: {}", file.string(), error.message());
  if (size == 0) fail("{} is empty, not an ONNX model", file.string());
  if (size > std::numeric_limits<int>::max()) {
    fail("{} is not an ONNX model: one of over 2 GB keeps its weights in another file", file.string());
  }
  std::ifstream stream(file, std::ios::binary);
  if (!stream) fail("cannot open {}: {}", file.string(), std::generic_category().message(errno));

  const bool starts_well = stream.peek() == kFirstByteOfAModel;
  google::protobuf::io::IstreamInputStream input(&stream, kReadBlockBytes);
  onnx::ModelProto model;
  if (model.ParseFromZeroCopyStream(&input) && model.has_graph() && model.opset_import_size() > 0)
    return model;
  const char* hint = file.extension() == ".onnx" ? "" : "; a file of kernel text must be named *.lw";
  if (starts_well) fail("{} is truncated or damaged: it is not a complete ONNX model{}", file.string(), hint);
  fail("{} is not an ONNX model{}", file.string(), hint);
}

bool is_standard(const std::string& domain) { return domain.empty() || domain == "ai.onnx"; }

std::string qualified_op(const onnx::NodeProto& node) {
  return is_standard(node.domain()) ? node.op_type() : fmt::format("{}.{}", node.domain(), node.op_type());
}

/// A model that declares none can use no standard operator.
int standard_opset(const onnx::ModelProto& model) {
  for (const onnx::OperatorSetIdProto& opset : model.opset_import()) {
    if (!is_standard(opset.domain())) continue;
    if (opset.version() < kOldestOpset || opset.version() > kNewestOpset) {
      fail("opset {} is not supported; convert the model to one from {} to {}", opset.version(), kOldestOpset,
           kNewestOpset);
    }
    return static_cast<int>(opset.version());
  }
  return 0;
}

void check_operators(const onnx::GraphProto& graph, int opset) {
  std::set<std::string> unsupported;
  for (const onnx::NodeProto& node : graph.node()) {
    const std::string name = qualified_op(node);
    const Operator* found = find_operator(name);
    if (found == nullptr) {
      unsupported.insert(name);
    } else if (found->since > opset) {
      unsupported.insert(fmt::format("{} (not in opset {})", name, opset));
    }
  }
  if (!unsupported.empty()) fail("unsupported operators: {}", fmt::join(unsupported, ", "));
}

Attribute take_attribute(onnx::AttributeProto& attribute, const fs::path& file) {
  switch (attribute.type()) {
    case onnx::AttributeProto::INT: return attribute.i();
    case onnx::AttributeProto::FLOAT: return attribute.f();
    case onnx::AttributeProto::STRING: return attribute.s();
    case onnx::AttributeProto::INTS: return Shape(attribute.ints().begin(), attribute.ints().end());
    case onnx::AttributeProto::FLOATS:
      return std::vector(attribute.floats().begin(), attribute.floats().end());
    case onnx::AttributeProto::TENSOR: return take_tensor(*attribute.mutable_t(), file);
    default: return {};
  }
}

FileNode take_node(onnx::NodeProto& proto, const fs::path& file) {
  FileNode node{.op = qualified_op(proto),
                .name = proto.name().empty() && proto.output_size() > 0 ? proto.output(0) : proto.name(),
                .inputs = {proto.input().begin(), proto.input().end()},
                .outputs = {proto.output().begin(), proto.output().end()}};
  in_context(describe(node), [&] {
    for (onnx::AttributeProto& attribute : *proto.mutable_attribute()) {
      if (!node.attributes.emplace(attribute.name(), take_attribute(attribute, file)).second) {
        fail("the attribute {:?} is given twice", attribute.name());
      }
    }
  });
  return node;
}

/// Converters write these for any size that they do not know, so two of them need not be equal.
bool is_placeholder(const std::string& name) { return name == "?" || name == "-1" || name == "None"; }

loopwright::TensorInfo declaration(const onnx::ValueInfoProto& value) {
  if (!value.type().has_tensor_type()) fail("values other than tensors are not supported");
  const onnx::TypeProto::Tensor& tensor = value.type().tensor_type();
  loopwright::TensorInfo info{value.name(), element_type(tensor.elem_type()), {}};
  for (const auto& dimension : tensor.shape().dim()) {
    if (dimension.has_dim_value() && dimension.dim_value() >= 0) {
      info.shape.emplace_back(dimension.dim_value());
    } else {
      info.shape.emplace_back(is_placeholder(dimension.dim_param()) ? std::string() : dimension.dim_param());
    }
  }
  return info;
}

ModelFile take_model(onnx::ModelProto& proto, const fs::path& file) {
  onnx::GraphProto& graph = *proto.mutable_graph();
  ModelFile model{.opset = standard_opset(proto)};
  // First, so that the whole list is reported whatever else is wrong.
  check_operators(graph, model.opset);
  if (graph.sparse_initializer_size() > 0) fail("sparse initializers are not supported");

  for (onnx::NodeProto& node : *graph.mutable_node()) model.nodes.push_back(take_node(node, file));
  for (onnx::TensorProto& tensor : *graph.mutable_initializer()) {
    in_context(fmt::format("initializer {:?}", tensor.name()), [&] {
      if (!model.initializers.emplace(tensor.name(), take_tensor(tensor, file)).second)
        fail("it is defined twice");
    });
  }
  for (const onnx::ValueInfoProto& input : graph.input()) {
    if (model.initializers.contains(input.name())) continue;
    in_context(fmt::format("input {:?}", input.name()), [&] {
      model.inputs.push_back(declaration(input));
      if (!input.type().tensor_type().has_shape()) fail("an input of unknown rank is not supported");
    });
  }
  for (const onnx::ValueInfoProto& output : graph.output()) {
    in_context(fmt::format("output {:?}", output.name()),
               [&] { model.outputs.push_back(declaration(output)); });
  }
  if (model.outputs.empty()) fail("the model has no outputs");
  return model;
}

}  // namespace

ModelFile read_model_file(const fs::path& file) {
  onnx::ModelProto proto = parse(file);
  return in_context(file.string(), [&] { return take_model(proto, file); });
}

std::string describe(const FileNode& node) { return fmt::format("{} node {:?}", node.op, node.name); }

}  // namespace lw::importer
