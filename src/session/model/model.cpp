#include "session/model/model.h"

#include <algorithm>

#include "frontend/graph/passes/probe_layers.h"
#include "frontend/onnx/model.h"
#include "session/model/binding.h"
#include "session/model/compiled_evaluator.h"
#include "session/model/kernel_file.h"
#include "session/model/precision.h"
#include "session/model/rise_file.h"
#include "session/model/stored_decisions.h"
#include "support/base/error.h"
#include "support/base/extension.h"

namespace lw::model {
namespace {

class OnnxFile final : public Model {
 public:
  OnnxFile(importer::OnnxModel model, graph::Precision precision,
           std::shared_ptr<CompiledEvaluator> evaluator, graph::Decisions decisions = {})
      : model_(std::move(model)),
        precision_(precision),
        evaluator_(std::move(evaluator)),
        decisions_(std::move(decisions)) {
    for (size_t probe = 0; probe < decisions_.probed.size(); ++probe) {
      inputs_.push_back({probe_name(probe), DType::F32, {graph::kNoiseNumbers}});
      outputs_.push_back({probe_name(probe), DType::F32, {graph::kSpreadNumbers}});
    }
  }
  OnnxFile(const importer::OnnxModel& model, const Options& options)
      : OnnxFile(model.with_values(options.values), precision_for(options),
                 std::make_shared<CompiledEvaluator>()) {
    check_tolerance(options);
    tuned_ = stored_precision(model_, options);
    if (tuned_) decisions_.formats = formats_of(*tuned_);
    stored_ = StoredExceptions(model_, options);
  }

  [[nodiscard]] const std::vector<TensorInfo>& inputs() const override { return inputs_; }
  [[nodiscard]] const std::vector<TensorInfo>& outputs() const override { return outputs_; }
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
    graph::Decisions decisions = decisions_;
    if (mode == graph::PlanMode::Optimised)
      decisions.exceptions = stored_.find(shapes, decisions.formats).value_or(decisions.exceptions);
    return plan_of(graph_at(shapes, values), mode, decisions);
  }

  [[nodiscard]] graph::Graph graph_for(const NamedArrays& given) const override {
    return graph_at(bind_shapes(*this, {}, given), given);
  }

  [[nodiscard]] ModelPlan open_plan(ShapeRange range) const override {
    // Each round takes in what the graph has shown about the sizes, which mostly all comes out in the first.
    constexpr int kMostRounds = 4;
    for (int round = 1; range.is_worth_having(); ++round) {
      graph::Graph graph = model_.graph(specs_for(range), range.example_slots(), std::ref(*evaluator_));
      if (round < kMostRounds && range.narrow(graph.assumptions())) continue;
      range.require(graph.assumptions());
      ModelPlan result = plan_of(std::move(graph), graph::PlanMode::Optimised, decisions_);
      result.range = std::move(range);
      return result;
    }
    fail("no size that changes can stay open");
  }

  [[nodiscard]] std::vector<graph::Assumption> assumptions_at(const ShapeRange& range) const override {
    return model_.graph(specs_for(range), range.example_slots(), std::ref(*evaluator_)).assumptions();
  }

  [[nodiscard]] const importer::OnnxModel* onnx() const override { return &model_; }

  [[nodiscard]] std::unique_ptr<Model> with_onnx(importer::OnnxModel model) const override {
    auto other = std::make_unique<OnnxFile>(std::move(model), precision_, evaluator_, decisions_);
    other->stored_ = stored_;
    return other;
  }

  [[nodiscard]] std::unique_ptr<Model> with_decisions(graph::Decisions decisions) const override {
    return std::make_unique<OnnxFile>(model_, precision_, evaluator_, std::move(decisions));
  }

  [[nodiscard]] graph::Decisions decisions() const override { return decisions_; }

  [[nodiscard]] std::optional<loopwright::TunedPrecision> tuned_precision() const override { return tuned_; }

  [[nodiscard]] loopwright::ModelMetadata metadata() const override { return model_.metadata(); }

 private:
  [[nodiscard]] graph::Graph graph_at(const std::vector<Shape>& shapes, const NamedArrays& values) const {
    std::vector<importer::InputSpec> specs(model_.inputs().size());
    for (size_t input = 0; input < specs.size(); ++input) specs[input].sizes = sizes_of(shapes[input]);
    for (const size_t input : shape_deciding_inputs()) {
      const auto given = values.find(inputs()[input].name);
      if (given == values.end())
        fail("the input {:?} decides a shape, so its value must be given", inputs()[input].name);
      for (int64_t i = 0; i < given->second.size(); ++i)
        specs[input].elements.emplace_back(Scalar::read(given->second.type(), given->second.data(), i));
    }
    return model_.graph(specs, {}, std::ref(*evaluator_));
  }

  [[nodiscard]] std::vector<importer::InputSpec> specs_for(const ShapeRange& range) const {
    std::vector<importer::InputSpec> specs;
    auto next = range.formulas().begin();
    for (const int64_t rank : range.example().ranks) {
      specs.push_back({{next, next + rank}});
      next += rank;
    }
    for (const size_t input : shape_deciding_inputs()) {
      const DType type = inputs()[input].type;
      for (int64_t left = element_count(room_for(specs[input].sizes)); left > 0; --left, ++next)
        specs[input].elements.push_back(is_open(*next) ? Expr::cast(type, *next)
                                                       : Expr(element_for(next->value().integer(), type)));
    }
    specs.resize(model_.inputs().size());
    return specs;
  }

  [[nodiscard]] bool has_many_shapes() const {
    const auto is_open = [](const TensorInfo::Dimension& dimension) {
      return std::holds_alternative<std::string>(dimension);
    };
    return !shape_deciding_inputs().empty() || std::ranges::any_of(inputs(), [&](const TensorInfo& input) {
      return !input.has_rank || std::ranges::any_of(input.shape, is_open);
    });
  }

  [[nodiscard]] ModelPlan plan_of(graph::Graph graph, graph::PlanMode mode,
                                  const graph::Decisions& decisions) const {
    ModelPlan result;
    for (size_t position = 0; position < graph.outputs().size(); ++position) {
      const graph::Value& value = graph.value(graph.outputs()[position]);
      result.outputs.push_back({.name = outputs()[position].name,
                                .type = value.type,
                                .shape = value.shape,
                                .open = value.open,
                                .formulas = value.formulas});
    }
    for (const TensorInfo& probe : std::span(outputs_).subspan(model_.outputs().size()))
      result.outputs.push_back({probe.name, probe.type, {graph::kSpreadNumbers}});
    if (has_many_shapes()) result.packing = rules::Packing::ForAllShapes;
    result.plan = graph::make_plan(std::move(graph), mode, precision_, decisions);
    return result;
  }

  importer::OnnxModel model_;
  graph::Precision precision_;
  std::shared_ptr<CompiledEvaluator> evaluator_;
  graph::Decisions decisions_;
  std::optional<loopwright::TunedPrecision> tuned_;
  StoredExceptions stored_;
  /// With those of the probes.
  std::vector<TensorInfo> inputs_ = model_.inputs();
  std::vector<TensorInfo> outputs_ = model_.outputs();
};

}  // namespace

ModelPlan Model::open_plan(ShapeRange /*range*/) const {  // NOLINT(performance-unnecessary-value-param)
  fail("only an ONNX model can keep sizes open");
}

std::unique_ptr<Model> Model::with_onnx(
    importer::OnnxModel /*model*/) const {  // NOLINT(performance-unnecessary-value-param)
  internal_error("only an ONNX model has parts");
}

std::unique_ptr<Model> Model::with_decisions(
    graph::Decisions /*decisions*/) const {  // NOLINT(performance-unnecessary-value-param)
  internal_error("only an ONNX model has a graph to decide on");
}

graph::Graph Model::graph_for(const NamedArrays& /*inputs*/) const {
  internal_error("only an ONNX model has a graph");
}

std::unique_ptr<Model> open_untuned_model(const std::filesystem::path& file, const Options& options) {
  return std::make_unique<OnnxFile>(importer::OnnxModel(file), precision_for(options),
                                    std::make_shared<CompiledEvaluator>());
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
