#include "session/model/model.h"

#include <algorithm>

#include "frontend/onnx/model.h"
#include "session/model/compiled_evaluator.h"
#include "session/model/kernel_file.h"
#include "session/model/precision.h"
#include "session/model/rise_file.h"
#include "support/base/error.h"
#include "support/base/extension.h"

namespace lw::model {
namespace {

class OnnxFile final : public Model {
 public:
  OnnxFile(importer::OnnxModel model, const Options& options)
      : model_(std::move(model)), precision_(precision_for(options)) {}

  [[nodiscard]] const std::vector<TensorInfo>& inputs() const override { return model_.inputs(); }
  [[nodiscard]] const std::vector<TensorInfo>& outputs() const override { return model_.outputs(); }
  [[nodiscard]] std::span<const size_t> shape_deciding_inputs() const override {
    return model_.shape_deciding_inputs();
  }

  [[nodiscard]] std::set<std::string> dimension_names() const override {
    std::set<std::string> names;
    for (const TensorInfo& input : inputs()) {
      for (const TensorInfo::Dimension& dimension : input.shape) {
        const auto* name = std::get_if<std::string>(&dimension);
        if (name != nullptr && !name->empty()) names.insert(*name);
      }
    }
    return names;
  }

  [[nodiscard]] ModelPlan plan(const std::vector<Shape>& shapes, const NamedArrays& values,
                               graph::PlanMode mode) const override {
    std::vector<Sizes> sizes(shapes.size());
    std::ranges::transform(shapes, sizes.begin(), [](const Shape& shape) { return sizes_of(shape); });
    return plan_for(sizes, values, mode);
  }

  [[nodiscard]] ModelPlan open_plan(const std::vector<Sizes>& sizes,
                                    const NamedArrays& values) const override {
    ModelPlan result = plan_for(sizes, values, graph::PlanMode::Optimised);
    result.open_inputs = sizes;
    return result;
  }

  [[nodiscard]] loopwright::ModelMetadata metadata() const override { return model_.metadata(); }

 private:
  [[nodiscard]] ModelPlan plan_for(const std::vector<Sizes>& sizes, const NamedArrays& values,
                                   graph::PlanMode mode) const {
    graph::Graph graph = model_.graph(sizes, values, std::ref(folder_));
    ModelPlan result;
    for (size_t position = 0; position < graph.outputs().size(); ++position) {
      const graph::Value& value = graph.value(graph.outputs()[position]);
      result.outputs.push_back(
          {.name = outputs()[position].name, .type = value.type, .shape = value.shape, .open = value.open});
    }
    result.plan = graph::make_plan(std::move(graph), mode, precision_);
    return result;
  }

  importer::OnnxModel model_;
  graph::Precision precision_;
  mutable CompiledEvaluator folder_;
};

}  // namespace

ModelPlan Model::open_plan(const std::vector<Sizes>& /*sizes*/, const NamedArrays& /*values*/) const {
  fail("the model has fixed sizes");
}

std::unique_ptr<Model> open_model_bytes(std::string_view bytes, const Options& options) {
  if (!options.schedule_file.empty()) fail("a schedule file is for kernel text, not for an ONNX model");
  return std::make_unique<OnnxFile>(importer::OnnxModel::from_bytes(bytes), options);
}

std::unique_ptr<Model> open_model(const std::filesystem::path& file, const Options& options) {
  if (has_extension(file, ".lw")) return open_kernel_file(file, options);
  if (has_extension(file, ".rise")) return open_rise_file(file, options);
  if (!options.schedule_file.empty()) {
    fail("a schedule file is for kernel text, but {} is not a .lw file", file.string());
  }
  return std::make_unique<OnnxFile>(importer::OnnxModel(file), options);
}

}  // namespace lw::model
