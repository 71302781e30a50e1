#pragma once

#include <filesystem>
#include <memory>
#include <vector>

#include "frontend/graph/graph.h"
#include "loopwright/session.h"

namespace lw::importer {

struct ModelFile;

/// An ONNX file in memory. Copies, and the graphs built from it, share its weights and keep them alive.
class OnnxModel {
 public:
  /// Refuses a file that is not a readable ONNX model, or that uses unsupported operators.
  explicit OnnxModel(const std::filesystem::path& file);
  static OnnxModel from_bytes(std::string_view bytes);

  [[nodiscard]] const loopwright::ModelMetadata& metadata() const;

  /// Without the inputs that have an initializer: those are weights.
  [[nodiscard]] const std::vector<loopwright::TensorInfo>& inputs() const;
  /// As declared, which may be vaguer than the truth: a graph has the real shapes.
  [[nodiscard]] const std::vector<loopwright::TensorInfo>& outputs() const;
  /// The positions in `inputs()` of those whose elements decide a shape, such as the second input of a
  /// Reshape. A graph holds only for the elements that it was built with.
  [[nodiscard]] const std::vector<size_t>& shape_deciding_inputs() const;

  /// `sizes` has an entry for each of `inputs()`; the caller has checked them against the declarations.
  /// Refuses open ones that an operator cannot follow.
  /// `values` holds at least the shape-deciding inputs, which are copied. Safe to call from several threads.
  [[nodiscard]] lw::graph::Graph graph(const std::vector<Sizes>& sizes,
                                       const loopwright::NamedArrays& values = {},
                                       lw::graph::ConstantEvaluator evaluator = {}) const;

 private:
  struct State;
  explicit OnnxModel(ModelFile file);

  std::shared_ptr<const State> state_;
};

}  // namespace lw::importer
