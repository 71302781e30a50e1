#include "session/tuning/tuning_tasks.h"

#include <algorithm>
#include <iterator>

#include "session/engine/compiler.h"
#include "session/engine/fixed_plan.h"
#include "session/engine/generated_inputs.h"
#include "session/model/binding.h"
#include "session/model/compiling.h"
#include "support/base/error.h"

namespace lw::tuning {
namespace {

bool has_produced_inputs(const graph::Plan& plan, size_t task) {
  const auto is_produced = [](const graph::Operand& operand) {
    return operand.space == graph::Operand::Space::Arena;
  };
  return std::ranges::any_of(plan.calls, [&](const graph::Call& call) {
    return call.task == task && std::any_of(call.operands.begin(), call.operands.end() - 1, is_produced);
  });
}

}  // namespace

Models open_models(const std::vector<std::filesystem::path>& files, const Options& options) {
  Models models;
  models.reserve(files.size());
  for (const std::filesystem::path& file : files)
    models.push_back(model::compiling(options.target, [&] { return model::open_model(file, options); }));
  return models;
}

Models with_checked_shapes(Models models, const Options& options) {
  if (models.empty()) fail("there is no model to tune");
  std::vector<const model::Model*> all;
  all.reserve(models.size());
  for (const std::unique_ptr<model::Model>& model : models) all.push_back(model.get());
  model::check_shape_options(options, all);
  for (const model::Model* model : all) model::bind_shapes(*model, options, {});
  return models;
}

model::ModelPlan optimised_plan(const model::Model& model, const Options& options) {
  const NamedArrays inputs = engine::complete_inputs(model, options, {});
  return model::compiling(options.target, [&] { return engine::fixed_plan(model, options, inputs); });
}

int64_t weight_bytes(const graph::Plan& plan) {
  int64_t bytes = 0;
  for (const graph::WeightedTask& task : plan.tasks) {
    for (const Tensor& argument : task.task.variants.front().arguments()) {
      if (argument.role == Role::Constant)
        bytes += argument.footprint() * size_of(argument.type) * task.weight;
    }
  }
  return bytes;
}

std::vector<search::TuningTask> tuning_tasks(const model::ModelPlan& model, const Target& target,
                                             size_t network, std::vector<std::string>& warnings) {
  const bool cold_weights = are_cold(weight_bytes(model.plan), target);
  std::vector<search::TuningTask> tasks;
  for (const graph::WeightedTask& task : model.plan.tasks) {
    if (model.has_fixed_schedule()) {
      warnings.push_back(
          fmt::format("{} has a schedule without holes, so there is nothing to search: remove the "
                      "schedule, or make a number a hole, as in `hole T in 1..64`",
                      task.name));
    } else {
      tasks.push_back({task.task, static_cast<double>(task.weight), cold_weights, model.sketch, network});
      tasks.back().produced_inputs = has_produced_inputs(model.plan, tasks.size() - 1);
    }
  }
  return tasks;
}

void add_summary(search::TuningSummary summary, loopwright::TuneResult& result) {
  result.trials = summary.trials;
  result.failed_trials = summary.failed_trials;
  result.stopped = summary.stopped;
  result.early_end = std::move(summary.early_end);
  std::ranges::move(summary.unmeasurable, std::back_inserter(result.warnings));
  result.rules = std::move(summary.rules);
  for (const loopwright::RuleResult& rule : result.rules) {
    if (rule.sketches == 0)
      result.warnings.push_back(fmt::format("the rule '{}' fitted no stage", rule.name));
  }
}

loopwright::TaskListing winner_of(const model::ModelPlan& model, const records::RecordStore& store,
                                  const Target& target) {
  const engine::Choice best =
      engine::choose_schedules(model, store, target).front().value_or(engine::Choice{});
  return {.name = model.plan.tasks.front().name,
          .calls = 1,
          .tuned = best.tuned,
          .text = to_text(best.schedule),
          .written = true};
}

}  // namespace lw::tuning
