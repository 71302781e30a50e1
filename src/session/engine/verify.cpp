#include "session/engine/verify.h"

#include <algorithm>
#include <map>
#include <numeric>
#include <random>

#include "compiler/ir/interpreter.h"
#include "session/engine/compare.h"
#include "session/engine/compiler.h"
#include "session/engine/flipped_roundings.h"
#include "session/engine/runner.h"
#include "support/base/stopwatch.h"

namespace lw::engine {
namespace {

using loopwright::VerifyResult;

constexpr double kTolerance = 1e-3;
/// The least difference in a sum can round to the neighbouring bf16, and later layers pass that on.
constexpr double kToleranceOfBF16 = 3e-2;
/// A few seconds of scalar code on one thread.
constexpr double kMaxUnscheduledFlops = 4e9;
constexpr int kSamples = 16;
/// One element can depend on a whole chain of stages. Past this, sampling of a tensor stops.
constexpr double kMaxSamplingSeconds = 0.5;

/// No schedule for as many tasks as the budget allows, the cheapest first.
Choices reference_choices(const graph::Plan& plan) {
  std::multimap<double, size_t> by_flops;
  for (size_t task = 0; task < plan.tasks.size(); ++task) {
    by_flops.emplace(plan.tasks[task].task.variants.front().flops() * plan.tasks[task].weight, task);
  }
  Choices choices(plan.tasks.size());
  double total = 0;
  for (const auto& [flops, task] : by_flops) {
    total += flops;
    if (total <= kMaxUnscheduledFlops) choices[task] = Choice{};
  }
  return choices;
}

bool rounds_to_bf16(const graph::Plan& plan) {
  return std::ranges::any_of(plan.tasks, [](const graph::WeightedTask& task) {
    return std::ranges::any_of(task.task.variants.front().stages,
                               [](const Stage& stage) { return stage.values.front().type() == DType::BF16; });
  });
}

std::string last_node(const graph::Plan& plan, const graph::Call& call) {
  return call.nodes.empty() ? plan.tasks[call.task].name : call.nodes.back();
}

/// The error of some elements of a call's results, against the interpreter.
double sampled_error(const Computation& computation, std::span<void* const> buffers,
                     std::mt19937_64& random) {
  const std::vector<Tensor> arguments = computation.arguments();
  double error = 0;
  for (size_t position = 0; position < arguments.size(); ++position) {
    const Tensor& result = arguments[position];
    if (result.role != Role::Output || element_count(result.shape) == 0) continue;
    const double scale = largest_value(dense_copy(result, buffers[position]));
    const Stopwatch watch;
    for (int sample = 0; sample < kSamples && watch.seconds() < kMaxSamplingSeconds; ++sample) {
      Shape index = result.shape;
      for (int64_t& part : index) part = std::uniform_int_distribution<int64_t>(0, part - 1)(random);
      const int64_t offset =
          std::inner_product(index.begin(), index.end(), result.strides.begin(), int64_t{0});
      const double gap = distance(Scalar::read(result.type, buffers[position], offset),
                                  interpret_element(computation, buffers, result.name, index));
      if (gap > 0) error = std::max(error, gap / scale);
    }
  }
  return error;
}

/// Reports a scheduled call that the interpreter contradicts, if there is one.
std::optional<VerifyResult> run_reference(const Runner& reference) {
  const Executable& executable = reference.executable();
  for (size_t position = 0; position < executable.plan().calls.size(); ++position) {
    reference.run(position);
    const graph::Call& call = executable.plan().calls[position];
    if (executable.choices[call.task].schedule.empty()) continue;
    std::mt19937_64 random(position);
    const double error =
        sampled_error(executable.computation(call.task), reference.arguments(position), random);
    if (error > kTolerance) return VerifyResult{error, last_node(executable.plan(), call)};
  }
  return std::nullopt;
}

Array result_of(const Runner& runner, size_t call) {
  const Computation& computation =
      runner.executable().computation(runner.executable().plan().calls[call].task);
  return dense_copy(computation.arguments().back(), runner.arguments(call).back());
}

/// Runs both again, since each reuses the memory of its results.
std::optional<std::string> first_differing_node(const Runner& actual, const Runner& reference) {
  const graph::Plan& plan = actual.executable().plan();
  const graph::Plan& plain = reference.executable().plan();
  std::map<std::string, Array> expected;
  for (size_t call = 0; call < plain.calls.size(); ++call) {
    reference.run(call);
    const std::string& name = plain.calls[call].result;
    if (!name.empty() && std::ranges::count(plan.calls, name, &graph::Call::result) > 0) {
      expected.emplace(name, result_of(reference, call));
    }
  }
  for (size_t call = 0; call < plan.calls.size(); ++call) {
    actual.run(call);
    const auto known = expected.find(plan.calls[call].result);
    if (known != expected.end() && relative_error(result_of(actual, call), known->second) > kTolerance) {
      return last_node(plan, plan.calls[call]);
    }
  }
  return std::nullopt;
}

}  // namespace

Verdict verify(const std::shared_ptr<const Executable>& optimised, model::ModelPlan plain,
               const Target& target, std::span<const Array* const> inputs) {
  Choices choices = reference_choices(plain.plan);
  // A GPU is judged by the CPU.
  Runner reference(
      Compiler(target.gpu ? find_target() : target).compile(std::move(plain), std::move(choices)));
  const std::vector<Array> expected = reference.bind(inputs);
  if (std::optional<VerifyResult> contradiction = run_reference(reference))
    return {std::move(*contradiction)};

  Runner actual(optimised);
  const std::vector<Array> outputs = actual.bind(inputs);
  actual.run();

  Verdict verdict;
  VerifyResult& result = verdict.result;
  const graph::Plan& plain_plan = reference.executable().plan();
  const bool may_flip = quantises(plain_plan);
  if (const std::optional<size_t> call = may_flip ? follow_roundings(actual, reference) : std::nullopt)
    result.first_difference = last_node(plain_plan, plain_plan.calls[*call]);
  const double tolerance = rounds_to_bf16(plain_plan) ? kToleranceOfBF16 : kTolerance;
  for (size_t output = 0; output < outputs.size(); ++output) {
    verdict.compared += expected[output].size();
    verdict.finite += count_finite(expected[output]);
    const double error = relative_error(outputs[output], expected[output]);
    result.error = std::max(result.error, error);
    const bool agrees =
        error <= tolerance || (may_flip && agree_but_for_flips(outputs[output], expected[output], tolerance));
    if (!agrees && !result.first_difference) {
      result.first_difference =
          first_differing_node(actual, reference).value_or(optimised->source.outputs[output].name);
    }
  }
  return verdict;
}

}  // namespace lw::engine
