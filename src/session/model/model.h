#pragma once

#include <filesystem>
#include <memory>
#include <optional>
#include <set>
#include <span>
#include <string>
#include <vector>

#include "compiler/rules/derive.h"
#include "compiler/schedule/sketch.h"
#include "frontend/graph/plan.h"
#include "frontend/onnx/model.h"
#include "loopwright/session.h"
#include "session/model/shape_range.h"

namespace lw {
using loopwright::NamedArrays;
using loopwright::Options;
using loopwright::TensorInfo;
}  // namespace lw

namespace lw::model {

using NamedSizes = std::map<std::string, int64_t>;

struct OutputArray {
  std::string name;
  DType type;
  Shape shape;
  /// Whether the plan may leave elements unwritten, so that they must start as zero.
  bool has_gaps = false;
  /// As in `graph::Value`.
  Sizes open;
  std::vector<Expr> formulas;
};

/// A plan, and the arrays that it fills. In the plan of a kernel file the one call may have several results,
/// and its constant arguments lie in Space::Input.
struct ModelPlan {
  graph::Plan plan;
  std::vector<OutputArray> outputs;
  /// Of kernel text: its one task under the user's names.
  std::optional<Computation> as_written;
  /// The schedule or template written for that task, which then has those names in `plan` too.
  std::optional<Sketch> sketch;
  /// The variant that it is written for, which then stands in for the task; empty for none.
  std::string written_variant;
  /// The kernel that it stands in for.
  std::optional<Computation> replaced;
  /// What it serves, if it has open sizes.
  std::optional<ShapeRange> range;
  rules::Packing packing = rules::Packing::ForThisShape;

  /// What a task computes, by no variant.
  [[nodiscard]] const Computation& without_variant(size_t task) const {
    return replaced ? *replaced : plan.tasks[task].task.variants.front();
  }
  [[nodiscard]] bool has_template() const { return sketch && !sketch->space.parameters().empty(); }
  [[nodiscard]] bool has_fixed_schedule() const { return sketch && !has_template(); }
};

/// A model file of either kind. Safe to use from several threads.
class Model {
 public:
  Model() = default;
  Model(const Model&) = delete;
  Model& operator=(const Model&) = delete;
  virtual ~Model() = default;

  [[nodiscard]] virtual const std::vector<TensorInfo>& inputs() const = 0;
  [[nodiscard]] virtual const std::vector<TensorInfo>& outputs() const = 0;
  /// The positions of the inputs whose elements a plan depends on.
  [[nodiscard]] virtual std::span<const size_t> shape_deciding_inputs() const = 0;
  /// What `Options::dims` may set.
  [[nodiscard]] virtual std::set<std::string> dimension_names() const = 0;

  /// `shapes` fit the declarations, and `values` holds at least the shape-deciding inputs.
  [[nodiscard]] virtual ModelPlan plan(const std::vector<Shape>& shapes, const NamedArrays& values,
                                       graph::PlanMode mode) const = 0;
  /// The optimised plan for as much of a range as the model allows. Throws Error if that leaves nothing open
  /// that changes.
  [[nodiscard]] virtual ModelPlan open_plan(ShapeRange range) const;
  /// What the import assumes about a range's sizes at its example. Throws `importer::RefusedSizes`.
  [[nodiscard]] virtual std::vector<graph::Assumption> assumptions_at(const ShapeRange& /*range*/) const {
    return {};
  }

  /// Null unless it is an ONNX model.
  [[nodiscard]] virtual const importer::OnnxModel* onnx() const { return nullptr; }
  /// Null if the model has plans. Otherwise its pieces have.
  [[nodiscard]] const importer::Flow* flow() const { return onnx() != nullptr ? onnx()->flow() : nullptr; }
  /// Another ONNX model, to be compiled as this one is.
  [[nodiscard]] virtual std::unique_ptr<Model> with_onnx(importer::OnnxModel model) const;

  /// The same ONNX model, with these decisions in place of any that it has, or that the database had.
  [[nodiscard]] virtual std::unique_ptr<Model> with_decisions(graph::Decisions decisions) const;
  /// Without the exceptions from the database, which depend on the shapes.
  [[nodiscard]] virtual graph::Decisions decisions() const { return {}; }
  /// Of an ONNX model without a flow, as it is imported for the shapes of these inputs.
  [[nodiscard]] virtual graph::Graph graph_for(const NamedArrays& inputs) const;
  /// What the database had for the options' tolerance when the model was opened.
  [[nodiscard]] virtual std::optional<loopwright::TunedPrecision> tuned_precision() const { return {}; }

  [[nodiscard]] virtual loopwright::ModelMetadata metadata() const { return {}; }
};

/// Of the input and of the output that a probed layer has.
inline std::string probe_name(size_t position) { return "%probe" + std::to_string(position); }

/// A name that ends in `.lw` is kernel text, whose sizes are set by those of `options.dims` that it declares.
/// One in `.rise` is RISE, and any other is ONNX.
std::unique_ptr<Model> open_model(const std::filesystem::path& file, const Options& options);
/// An ONNX model for which the database is not read.
std::unique_ptr<Model> open_untuned_model(const std::filesystem::path& file, const Options& options);
std::unique_ptr<Model> open_model_bytes(std::string_view bytes, const Options& options);

}  // namespace lw::model
