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
#include "support/base/error.h"

// An ONNX file as plain data, so that little code needs the generated protobuf headers.

namespace lw::importer {

/// Of branches, of loops and of calls to a model's own functions, together.
inline constexpr int kMaxGraphDepth = 30;
inline constexpr size_t kMaxNodes = 1'000'000;
inline constexpr size_t kMaxNodeValues = 16384;

struct FileGraph;
struct Body;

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
  /// Once the model is flattened: the two branches of an If, or the body of a loop.
  std::vector<Body> bodies;
  /// The values from outside that those read.
  std::vector<std::string> captures;

  /// Its inputs and its captures, without those that are skipped.
  [[nodiscard]] std::vector<std::string> reads() const;

  /// Null if it has no such attribute. Refuses one of another type.
  template <typename T>
  [[nodiscard]] const T* find_attribute(std::string_view attribute) const {
    const auto found = attributes.find(attribute);
    if (found == attributes.end()) return nullptr;
    if (!std::holds_alternative<T>(found->second)) fail("the attribute \"{}\" has the wrong type", attribute);
    return &std::get<T>(found->second);
  }
  template <typename T>
  [[nodiscard]] T attribute_or(std::string_view attribute, const T& otherwise) const {
    const T* found = find_attribute<T>(attribute);
    return found != nullptr ? *found : otherwise;
  }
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
  /// For each output, a stack of none of what it is declared as.
  std::vector<Array> empty_stacks;
};

/// A graph with its functions inlined, in a model where every value has a name of its own.
struct Body {
  std::vector<std::string> inputs;
  std::vector<std::string> outputs;
  /// Each after those that it needs.
  std::vector<FileNode> nodes;
  /// As in FileGraph.
  std::vector<Array> empty_stacks;
};

struct ModelFile {
  Body main;
  /// Those of all graphs.
  loopwright::NamedArrays initializers;
  /// Without those that have an initializer.
  std::vector<loopwright::TensorInfo> inputs;
  /// Those that have one.
  std::vector<loopwright::TensorInfo> overridable;
  std::vector<loopwright::TensorInfo> outputs;
  loopwright::ModelMetadata metadata;
  /// The initializers that a user has put in the place of inputs.
  loopwright::NamedArrays given_values;
  /// Values that each run turns into others where they lie. See `Graph::update_in_place`.
  std::vector<std::pair<std::string, std::string>> states;
};

// Both refuse a model that is unreadable or has unsupported operators.

/// Reads its external data too.
ModelFile read_model_file(const std::filesystem::path& file);
ModelFile read_model_bytes(std::string_view bytes);

/// The element type that ONNX numbers `code`. Refuses one that is not supported.
DType element_type(int64_t code);

}  // namespace lw::importer
