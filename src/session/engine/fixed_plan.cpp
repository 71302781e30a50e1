#include "session/engine/fixed_plan.h"
#include <algorithm>
#include "compiler/ir/printer.h"
#include "compiler/ir/typical_sizes.h"
#include "session/engine/flow/flow_runner.h"
#include "session/model/binding.h"
#include "session/model/declared_plans.h"

namespace lw::engine {
namespace {

/// A loop's body is written out no further.
constexpr size_t kMostCallsOfPiece = 4096;

model::ModelPlan with_typical_plan(model::ModelPlan open) {
  graph::Plan& plan = open.plan;
  for (graph::Call& call : plan.calls) {
    call.steps = typical_of(call.steps);
    for (size_t i = 0; const Tensor& argument : plan.tasks[call.task].task.variants.front().arguments()) {
      if (argument.unpadded)
        call.operands[i].offset +=
            typical_of(argument.unpadded->offset).value().integer() * size_of(argument.type);
      ++i;
    }
  }
  for (graph::WeightedTask& task : plan.tasks) task.task = with_typical_sizes(task.task);
  for (model::OutputArray& output : open.outputs) {
    for (size_t d = 0; d < output.open.size(); ++d)
      output.shape[d] = typical_of(output.open[d]).value().integer();
    output = {output.name, output.type, output.shape};
  }
  open.range.reset();
  return open;
}

/// Puts the plans of pieces one after another.
class PlanJoiner {
 public:
  void add(model::ModelPlan piece, std::vector<Array> inputs, size_t runs) {
    using Space = graph::Operand::Space;
    graph::Plan& plan = whole.plan;
    const std::map<Space, size_t> first{{Space::Constant, plan.constants.size()},
                                        {Space::Input, plan.constants.size() + piece.plan.constants.size()},
                                        {Space::Output, whole.outputs.size()},
                                        {Space::Arena, 0}};
    std::ranges::move(piece.plan.constants, std::back_inserter(plan.constants));
    std::ranges::move(inputs, std::back_inserter(plan.constants));
    std::ranges::move(piece.outputs, std::back_inserter(whole.outputs));
    plan.arena_bytes = std::max(plan.arena_bytes, piece.plan.arena_bytes);

    std::vector<size_t> tasks;
    tasks.reserve(piece.plan.tasks.size());
    runs = std::clamp<size_t>(kMostCallsOfPiece / std::max<size_t>(piece.plan.calls.size(), 1), 1, runs);
    for (graph::WeightedTask& task : piece.plan.tasks) {
      task.weight *= static_cast<int>(runs);
      tasks.push_back(add_task(std::move(task)));
    }
    for (graph::Call& call : piece.plan.calls) {
      call.task = tasks[call.task];
      for (graph::Operand& operand : call.operands) {
        operand.index += first.at(operand.space);
        if (operand.space == Space::Input) operand.space = Space::Constant;
      }
    }
    for (; runs > 0; --runs) std::ranges::copy(piece.plan.calls, std::back_inserter(plan.calls));
  }

  model::ModelPlan whole;

 private:
  size_t add_task(graph::WeightedTask task) {
    std::vector<graph::WeightedTask>& tasks = whole.plan.tasks;
    const auto [entry, is_new] = tasks_.emplace(
        fmt::format("{} {}", task.task.variants.size(), to_text(task.task.variants.front())), tasks.size());
    if (is_new) {
      tasks.push_back(std::move(task));
    } else {
      tasks[entry->second].weight += task.weight;
    }
    return entry->second;
  }

  std::map<std::string, size_t> tasks_;
};

model::ModelPlan traced_plan(const model::Model& model, const Options& options, const NamedArrays& inputs,
                             graph::PlanMode mode) {
  struct Visit {
    const model::Model* piece;
    std::vector<Array> inputs;
    size_t runs = 0;
  };
  std::vector<Visit> visits;
  const auto observe = [&](const model::Model& piece, Dispatcher::Inputs arrays) {
    auto visit = std::ranges::find(visits, &piece, &Visit::piece);
    if (visit == visits.end()) {
      visit = visits.insert(visit, {&piece});
      for (const Array* array : arrays) visit->inputs.push_back(copy_of(*array));
    }
    ++visit->runs;
  };
  // On this processor, whatever the target, and with the same random numbers for each mode.
  SessionCompiler compiler({.db = options.db, .threads = options.threads, .variants = options.variants});
  Background none;
  none.stop();
  FlowRunner runner(model, compiler, none, 0);
  runner.run(model::arrange_values(model, {inputs.begin(), inputs.end()}),
             std::vector<model::Variations>(model.inputs().size()), observe);
  PlanJoiner joiner;
  for (auto& [piece, arrays, runs] : visits) {
    NamedArrays named;
    std::vector<Shape> shapes;
    for (const Array& array : arrays) {
      named.emplace(piece->inputs()[shapes.size()].name, array);
      shapes.push_back(array.shape());
    }
    joiner.add(piece->plan(shapes, named, mode), std::move(arrays), runs);
  }
  return std::move(joiner.whole);
}

}  // namespace

model::ModelPlan fixed_plan(const model::Model& model, const Options& options, const NamedArrays& inputs,
                            graph::PlanMode mode) {
  if (model.flow() != nullptr) return traced_plan(model, options, inputs, mode);
  const std::vector<Shape> shapes = model::bind_shapes(model, options, inputs);
  const bool is_typical = !options.ranges.empty() && mode == graph::PlanMode::Optimised &&
                          !names_gpu(options.target) && model::settles_plan(model, options) &&
                          shapes == model::bind_shapes(model, options, {});
  return is_typical ? with_typical_plan(model::typical_plan(model, options))
                    : model.plan(shapes, inputs, mode);
}

}  // namespace lw::engine
