#pragma once

#include <filesystem>
#include <memory>
#include <set>
#include <vector>

#include "frontend/graph/graph.h"
#include "loopwright/session.h"

namespace lw::importer {

struct Flow;
struct DecoderSizes;
struct ModelFile;

/// What a graph is built for, of one input.
struct InputSpec {
  Sizes sizes;
  /// If it decides a shape: its elements in row-major order, each a constant or a formula of open sizes.
  std::vector<Expr> elements;
};

/// Why a graph cannot be built for its example's sizes, nor for others of which the same assumptions hold.
struct RefusedSizes : loopwright::Error {
  RefusedSizes(const Error& cause, std::vector<graph::Assumption> so_far)
      : Error(cause), assumptions(std::move(so_far)) {}
  std::vector<graph::Assumption> assumptions;
};

/// Why an output cannot be made where an input lies.
struct NotInPlace : loopwright::Error {
  using Error::Error;
};

/// An ONNX file in memory. Copies, and the graphs built from it, share its weights and keep them alive.
class OnnxModel {
 public:
  /// Refuses a file that is not a readable ONNX model, or that uses unsupported operators.
  explicit OnnxModel(const std::filesystem::path& file);
  static OnnxModel from_bytes(std::string_view bytes);

  [[nodiscard]] const loopwright::ModelMetadata& metadata() const;

  /// A hash of its nodes and its weights, which it reads whole.
  [[nodiscard]] std::string fingerprint() const;
  /// A hash of its nodes and its weights' shapes.
  [[nodiscard]] std::string outline() const;

  /// Without the inputs that have an initializer: those are weights.
  [[nodiscard]] const std::vector<loopwright::TensorInfo>& inputs() const;
  /// The weights that the file lists as inputs too.
  [[nodiscard]] const std::vector<loopwright::TensorInfo>& overridable() const;
  /// As declared, which may be vaguer than the truth: a graph has the real shapes.
  [[nodiscard]] const std::vector<loopwright::TensorInfo>& outputs() const;
  /// The positions in `inputs()` of those whose elements decide a shape, such as the second input of a
  /// Reshape. A graph holds only for the elements that it was built with.
  [[nodiscard]] const std::vector<size_t>& shape_deciding_inputs() const;

  /// Null if the model is one graph. Otherwise it has none, and no input of its own decides a shape.
  [[nodiscard]] const Flow* flow() const;

  /// `given` has an entry for each of `inputs()`; the caller has checked them against the declarations.
  /// `example` has a value for each slot of an open size. Safe to call from several threads.
  [[nodiscard]] lw::graph::Graph graph(const std::vector<InputSpec>& given, Shape example = {},
                                       lw::graph::ConstantEvaluator evaluator = {}) const;

  /// One of the flow's pieces, for inputs of these types. Its outputs are declared by name alone.
  [[nodiscard]] OnnxModel piece(size_t index, const std::vector<DType>& types) const;
  /// The model with constants for those of its inputs that `values` names. They are converted to the inputs'
  /// types.
  [[nodiscard]] OnnxModel with_values(const loopwright::NamedArrays& values) const;
  /// Those constants.
  [[nodiscard]] const loopwright::NamedArrays& given_values() const;
  /// The model with some of `overridable()` as further inputs, after the others.
  [[nodiscard]] OnnxModel with_overrides(const std::set<std::string>& names) const;

  /// The model without some of its outputs, each of which takes the place of an input instead. `inputs` is by
  /// output. A graph is refused unless they are updates of those inputs.
  [[nodiscard]] OnnxModel with_outputs_in(const std::map<std::string, std::string>& inputs) const;
  /// See frontend/onnx/decoder.h.
  [[nodiscard]] OnnxModel as_decoder(const DecoderSizes& sizes) const;

 private:
  struct State;
  enum class Extent : std::uint8_t { Whole, Piece };
  explicit OnnxModel(ModelFile file, Extent extent = Extent::Whole);

  std::shared_ptr<const State> state_;
};

}  // namespace lw::importer
