#pragma once

#include <unordered_map>

#include "frontend/onnx/file.h"

namespace lw::importer {

/// Finds the element types of a model's values. It needs no shapes, since a session lists its outputs before
/// it knows any. It points into the model.
class TypeInference {
 public:
  explicit TypeInference(const ModelFile& model);

  [[nodiscard]] DType type_of(std::string_view name) const;

 private:
  struct Result {
    const FileNode* node;
    size_t position;
  };

  void add(const Body& body);

  /// A value has a stated type, or is a node's result, or has the type of another value.
  std::unordered_map<std::string_view, std::variant<DType, Result, std::string_view>> values_;
};

}  // namespace lw::importer
