#include "frontend/onnx/file.h"

#include <fmt/format.h>
#include <google/protobuf/io/zero_copy_stream_impl.h>
#include <onnx.pb.h>

#include <algorithm>
#include <cerrno>
#include <fstream>
#include <limits>

#include "frontend/graph/graph.h"
#include "frontend/onnx/context.h"
#include "frontend/onnx/flatten.h"
#include "frontend/onnx/graph_proto.h"
#include "frontend/onnx/lfs_pointer.h"
#include "frontend/onnx/type_inference.h"
#include "support/base/extension.h"
#include "support/base/trim_memory.h"
#include "support/base/weight_store.h"

namespace lw::importer {
namespace {

namespace fs = std::filesystem;

/// The tag of the IR version, which every writer puts first.
constexpr int kFirstByteOfAModel = 0x08;
constexpr int kReadBlockBytes = 1 << 18;

void check_size(std::string_view name, std::uintmax_t bytes) {
  if (bytes == 0) fail("{} is empty, not an ONNX model", name);
  if (bytes > std::numeric_limits<int>::max())
    fail("{} is not an ONNX model: one of over 2 GB keeps its weights in another file", name);
}

onnx::ModelProto parse(google::protobuf::io::ZeroCopyInputStream& input, int first_byte,
                       std::string_view name, std::string_view hint) {
  onnx::ModelProto model;
  if (model.ParseFromZeroCopyStream(&input) && model.has_graph() && model.opset_import_size() > 0)
    return model;
  if (first_byte != kFirstByteOfAModel) fail("{} is not an ONNX model{}", name, hint);
  fail("{} is truncated or damaged: it is not a complete ONNX model with graphs nested at most {} deep{}",
       name, kMaxGraphDepth, hint);
}

/// Converters write these for any size that they do not know, so two of them need not be equal.
bool is_placeholder(const std::string& name) { return name == "?" || name == "-1" || name == "None"; }

/// Given `inference`, the value need not declare its type.
loopwright::TensorInfo declaration(const onnx::ValueInfoProto& value,
                                   const TypeInference* inference = nullptr) {
  const onnx::TypeProto& present =
      value.type().has_optional_type() ? value.type().optional_type().elem_type() : value.type();
  const onnx::TypeProto& element =
      present.has_sequence_type() ? present.sequence_type().elem_type() : present;
  if (!element.has_tensor_type() && element.value_case() != onnx::TypeProto::VALUE_NOT_SET)
    fail("values other than tensors and sequences of tensors are not supported");
  const onnx::TypeProto::Tensor& tensor = element.tensor_type();
  const bool has_type = tensor.elem_type() != onnx::TensorProto::UNDEFINED;
  if (!has_type && inference == nullptr) fail("it declares no type");
  if (static_cast<size_t>(tensor.shape().dim_size()) > graph::kMaxDimensions)
    fail("it has {} dimensions, but the limit is {}", tensor.shape().dim_size(), graph::kMaxDimensions);
  loopwright::TensorInfo info{value.name(),
                              has_type ? element_type(tensor.elem_type()) : inference->type_of(value.name()),
                              {},
                              tensor.has_shape(),
                              present.has_sequence_type(),
                              value.type().has_optional_type()};
  for (const auto& dimension : tensor.shape().dim()) {
    if (dimension.has_dim_value() && dimension.dim_value() >= 0) {
      info.shape.emplace_back(dimension.dim_value());
    } else {
      info.shape.emplace_back(is_placeholder(dimension.dim_param()) ? std::string() : dimension.dim_param());
    }
  }
  return info;
}

loopwright::ModelMetadata metadata_of(const onnx::ModelProto& proto) {
  loopwright::ModelMetadata metadata{.producer_name = proto.producer_name(),
                                     .graph_name = proto.graph().name(),
                                     .domain = proto.domain(),
                                     .description = proto.doc_string(),
                                     .graph_description = proto.graph().doc_string(),
                                     .version = proto.model_version()};
  for (const onnx::StringStringEntryProto& entry : proto.metadata_props())
    metadata.properties[entry.key()] = entry.value();
  return metadata;
}

ModelFile take_model(onnx::ModelProto& proto, const fs::path& file) {
  const Definitions definitions = take_definitions(proto, file);
  ModelFile model = flatten(definitions);
  model.metadata = metadata_of(proto);
  for (const onnx::ValueInfoProto& input : proto.graph().input()) {
    in_context(fmt::format("input {:?}", input.name()), [&] {
      const auto weight = model.initializers.find(input.name());
      if (weight == model.initializers.end()) return model.inputs.push_back(declaration(input));
      // Before IR version 4, every weight had to be listed as an input.
      const Shape& shape = weight->second.shape();
      if (proto.ir_version() >= 4)
        model.overridable.push_back(
            input.has_type()
                ? declaration(input)
                : loopwright::TensorInfo{input.name(), weight->second.type(), {shape.begin(), shape.end()}});
    });
  }
  const TypeInference inference(model);
  for (const onnx::ValueInfoProto& output : proto.graph().output()) {
    in_context(fmt::format("output {:?}", output.name()),
               [&] { model.outputs.push_back(declaration(output, &inference)); });
  }
  if (model.outputs.empty()) fail("the model has no outputs");
  // The weights have moved from the heap to their files.
  if (std::ranges::any_of(model.initializers,
                          [](const auto& weight) { return weight.second.bytes() > kMostSmallWeightBytes; }))
    trim_memory();
  return model;
}

}  // namespace

ModelFile read_model_file(const fs::path& file) {
  std::error_code error;
  const std::uintmax_t size = fs::file_size(file, error);
  if (error) fail("cannot open {}: {}", file.string(), error.message());
  check_size(file.string(), size);
  refuse_lfs_pointer_file(file, file.string());
  // From a stream, so that the weights are never in memory twice.
  std::ifstream stream(file, std::ios::binary);
  if (!stream) fail("cannot open {}: {}", file.string(), std::generic_category().message(errno));
  const int first_byte = stream.peek();
  const char* hint = has_extension(file, ".onnx")
                         ? ""
                         : "; a file of kernel text must be named *.lw, and one of RISE *.rise";
  google::protobuf::io::IstreamInputStream input(&stream, kReadBlockBytes);
  onnx::ModelProto proto = parse(input, first_byte, file.string(), hint);
  return in_context(file.string(), [&] { return take_model(proto, file); });
}

ModelFile read_model_bytes(std::string_view bytes) {
  constexpr std::string_view kName = "the model given as bytes";
  check_size(kName, bytes.size());
  refuse_lfs_pointer(bytes, kName);
  google::protobuf::io::ArrayInputStream input(bytes.data(), static_cast<int>(bytes.size()));
  onnx::ModelProto proto = parse(input, bytes.front(), kName, "");
  return take_model(proto, {});
}

std::string describe(const FileNode& node) { return fmt::format("{} node {:?}", node.op, node.name); }

std::vector<std::string> FileNode::reads() const {
  std::vector<std::string> names = ops::joined(inputs, captures);
  std::erase(names, "");
  return names;
}

}  // namespace lw::importer
