#pragma once

#include <unordered_map>
#include <unordered_set>
#include "frontend/onnx/file.h"

namespace lw::importer {

/// What each value of a model depends on, and which nodes no graph can hold. It points into the model.
class ValueOrigins {
 public:
  /// What a value's elements depend on. Each kind may also depend on those before it.
  enum class Kind : std::uint8_t { Constants, Sizes, Data };

  explicit ValueOrigins(const ModelFile& file);

  [[nodiscard]] Kind kind_of(const std::string& name) const { return facts_.at(name).kind; }
  /// Whether the session must carry a node out.
  [[nodiscard]] bool is_step(const FileNode& node) const { return steps_.contains(&node); }
  /// The first thing that keeps the model from being one graph; empty if there is none.
  [[nodiscard]] const std::string& cause() const { return cause_; }

 private:
  struct Facts {
    Kind kind = Kind::Data;
    bool is_input = false;
    bool is_sequence = false;
    bool is_optional = false;
    bool has_sizes_from_data = false;

    [[nodiscard]] bool is_tensor() const { return !is_sequence && !is_optional; }
  };

  /// Each returns whether anything in it keeps the model from being one graph.
  bool follow(const Body& body);
  bool follow(const FileNode& node);
  bool follow_bodies(const FileNode& node);

  /// Of a skipped input too, which is constant.
  [[nodiscard]] Facts facts_of(const std::vector<std::string>& names, size_t position) const;
  [[nodiscard]] Facts result_of_step(const FileNode& node, size_t output) const;

  std::unordered_map<std::string_view, Facts> facts_;
  std::unordered_set<const FileNode*> steps_;
  std::string cause_;
};

}  // namespace lw::importer
