#include "session/model.h"

#include "base/error.h"
#include "onnx/model.h"
#include "session/kernel_file.h"

namespace lw {
namespace {

class OnnxFile final : public Model {
 public:
  explicit OnnxFile(const std::filesystem::path& file) : model_(file) {}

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
                               PlanMode mode) const override {
    const Graph graph = model_.graph(shapes, values);
    ModelPlan result{make_plan(graph, mode), {}};
    for (size_t position = 0; position < graph.outputs().size(); ++position) {
      const Value& value = graph.value(graph.outputs()[position]);
      result.outputs.push_back({outputs()[position].name, value.type, value.shape});
    }
    return result;
  }

 private:
  OnnxModel model_;
};

}  // namespace

std::unique_ptr<Model> open_model(const std::filesystem::path& file, const Options& options) {
  if (file.extension() == ".lw") return open_kernel_file(file, options);
  if (!options.schedule_file.empty()) {
    fail("a schedule file is for kernel text, but {} is not a .lw file", file.string());
  }
  return std::make_unique<OnnxFile>(file);
}

}  // namespace lw
