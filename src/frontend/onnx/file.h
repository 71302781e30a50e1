#pragma once

#include <filesystem>
#include <map>
#include <memory>
#include <optional>
#include <string>
#include <variant>
#include <vector>

#include "loopwright/session.h"
#include "support/base/array.h"

// An ONNX file as plain data, so that little code needs the generated protobuf headers.

namespace lw::importer {

/// Of branches and of calls to a model's own functions, together.
inline constexpr int kMaxGraphDepth = 30;
inline constexpr size_t kMaxNodes = 1'000'000;
inline constexpr size_t kMaxNodeValues = 16384;

struct FileGraph;

/// In a function: the attribute of this name that its caller gives.
struct AttributeReference {
  std::string name;
};

/// `std::monostate` stands for a kind that no supported operator takes.
using Attribute =
    std::variant<std::monostate, int64_t, float, std::string, Shape, std::vector<float>,
                 std::vector<std::string>, Array, std::shared_ptr<const FileGraph>, AttributeReference>;
using Attributes = std::map<std::string, Attribute, std::less<>>;

struct FileNode {
  /// With its domain in front, unless that is the standard one.
  std::string op;
  /// That of its first output, if it has none of its own.
  std::string name;
  /// An empty name skips an optional input or output.
  std::vector<std::string> inputs;
  std::vector<std::string> outputs;
  Attributes attributes;
  int opset = 0;
  /// The innermost of `ModelFile::branches` that it lies in.
  std::optional<size_t> branch;
};

/// For messages: `Conv node "stem"`.
std::string describe(const FileNode& node);

/// A graph or a function, as it is written.
struct FileGraph {
  std::vector<std::string> inputs;
  std::vector<std::string> outputs;
  std::vector<FileNode> nodes;
  loopwright::NamedArrays initializers;
  /// Of a function.
  Attributes defaults;
};

/// One side of an If.
struct Branch {
  std::string condition;
  bool when;
  std::optional<size_t> parent;
};

struct ModelFile {
  /// Each after those that it needs, with functions inlined. An If reads its condition, the results of its
  /// first branch, and those of its second.
  std::vector<FileNode> nodes;
  std::vector<Branch> branches;
  loopwright::NamedArrays initializers;
  /// Without those that have an initializer.
  std::vector<loopwright::TensorInfo> inputs;
  std::vector<loopwright::TensorInfo> outputs;
  loopwright::ModelMetadata metadata;
};

// Both refuse a model that is unreadable or has unsupported operators.

/// Reads its external data too.
ModelFile read_model_file(const std::filesystem::path& file);
ModelFile read_model_bytes(std::string_view bytes);

/// The element type that ONNX numbers `code`. Refuses one that is not supported.
DType element_type(int64_t code);

}  // namespace lw::importer
