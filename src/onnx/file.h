#pragma once

#include <filesystem>
#include <map>
#include <string>
#include <variant>
#include <vector>

#include "base/array.h"
#include "loopwright/session.h"

// An ONNX file as plain data, so that little code needs the generated protobuf headers.

namespace lw::importer {

/// `std::monostate` stands for a kind that no supported operator takes, such as a subgraph.
using Attribute = std::variant<std::monostate, int64_t, float, std::string, Shape, std::vector<float>, Array>;

struct FileNode {
  /// With its domain in front, unless that is the standard one.
  std::string op;
  /// That of its first output, if it has none of its own.
  std::string name;
  /// An empty name skips an optional input or output.
  std::vector<std::string> inputs;
  std::vector<std::string> outputs;
  std::map<std::string, Attribute, std::less<>> attributes;
};

/// For messages: `Conv node "stem"`.
std::string describe(const FileNode& node);

struct ModelFile {
  int opset = 0;
  std::vector<FileNode> nodes;
  loopwright::NamedArrays initializers;
  /// Without those that have an initializer.
  std::vector<loopwright::TensorInfo> inputs;
  std::vector<loopwright::TensorInfo> outputs;
};

/// Reads the file and its external data. Refuses one that is unreadable or has unsupported operators.
ModelFile read_model_file(const std::filesystem::path& file);

/// The element type that ONNX numbers `code`. Refuses one that is not supported.
DType element_type(int64_t code);

}  // namespace lw::importer
