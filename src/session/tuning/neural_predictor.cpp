#include "session/tuning/neural_predictor.h"

#include <algorithm>
#include <sstream>

#include "session/engine/compiler.h"
#include "session/engine/runner.h"
#include "support/base/error.h"

namespace lw::tuning {
namespace {

constexpr std::string_view kVersion = "1";
/// The network is compiled for batches of this many programs, once for each number of statements.
constexpr size_t kBatch = 24;

std::vector<size_t> columns_of(const model::Model& model) {
  std::map<std::string, std::string> properties = model.metadata().properties;
  const std::string& version = properties["loopwright_cost_model"];
  if (version.empty()) fail("it is not a cost model");
  if (version != kVersion) fail("it is a cost model of a newer version of Loopwright");
  std::vector<size_t> columns;
  std::istringstream names(properties["columns"]);
  for (std::string name; names >> name;) columns.push_back(cost::column_named(name));
  const std::vector<TensorInfo>& inputs = model.inputs();
  if (inputs.size() != 1 || inputs[0].type != DType::F32 || inputs[0].shape.size() != 3 ||
      inputs[0].shape[2] != TensorInfo::Dimension(std::ssize(columns)) || model.outputs().size() != 1)
    fail("its one input must be f32[programs, statements, {}], and it must have one output", columns.size());
  return columns;
}

class NeuralPredictor final : public cost::Predictor {
 public:
  NeuralPredictor(std::unique_ptr<model::Model> model, std::vector<size_t> columns)
      : model_(std::move(model)), columns_(std::move(columns)) {}

  [[nodiscard]] std::vector<float> predict(std::span<const cost::Features> programs) const override {
    std::map<size_t, std::vector<size_t>> by_statements;
    for (size_t i = 0; i < programs.size(); ++i) by_statements[programs[i].statements()].push_back(i);
    by_statements.erase(0);
    std::vector<float> scores(programs.size());
    for (const auto& [statements, positions] : by_statements) {
      for (size_t start = 0; start < positions.size(); start += kBatch) {
        const auto batch = std::span(positions).subspan(start, std::min(kBatch, positions.size() - start));
        std::vector<float> values;
        for (const size_t position : batch) programs[position].append_columns(columns_, values);
        const Array input(DType::F32, shape_for(statements));
        std::ranges::copy(values, input.data<float>());
        const Array output = runner_for(statements).run_on(std::array{&input}).front();
        for (size_t i = 0; i < batch.size(); ++i) scores[batch[i]] = output.data<float>()[i];
      }
    }
    return scores;
  }

 private:
  [[nodiscard]] Shape shape_for(size_t statements) const {
    return {kBatch, static_cast<int64_t>(statements), std::ssize(columns_)};
  }

  engine::Runner& runner_for(size_t statements) const {
    if (const auto found = runners_.find(statements); found != runners_.end()) return found->second;
    model::ModelPlan plan = model_->plan({shape_for(statements)}, {}, graph::PlanMode::Optimised);
    if (plan.outputs[0].type != DType::F32 || plan.outputs[0].shape != Shape{kBatch})
      fail("a cost model must give one f32 for each program");
    engine::Choices defaults(plan.plan.tasks.size());
    return runners_.emplace(statements, compiler_.compile(std::move(plan), std::move(defaults)))
        .first->second;
  }

  std::unique_ptr<model::Model> model_;
  std::vector<size_t> columns_;
  mutable engine::Compiler compiler_{find_target("host", 1)};
  mutable std::map<size_t, engine::Runner> runners_;
};

}  // namespace

std::unique_ptr<cost::Predictor> load_neural_predictor(const std::filesystem::path& file) {
  std::unique_ptr<model::Model> model = model::open_untuned_model(file, {.variants = false});
  try {
    std::vector<size_t> columns = columns_of(*model);
    return std::make_unique<NeuralPredictor>(std::move(model), std::move(columns));
  } catch (const Error& error) {
    fail("cannot use {}: {}", file.string(), error.what());
  }
}

}  // namespace lw::tuning
