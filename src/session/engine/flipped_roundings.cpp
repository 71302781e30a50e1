#include "session/engine/flipped_roundings.h"

#include <algorithm>
#include <cstring>
#include <map>

#include "compiler/ir/traverse.h"
#include "session/engine/compare.h"

namespace lw::engine {
namespace {

constexpr double kMostFlippedShare = 0.01;
/// A kernel may quantise twice, and the second scale may be the finer.
constexpr double kMostSteps = 8;
constexpr double kStepsOfByte = 255;

bool is_quantised(DType type) { return is_integer(type) && size_of(type) <= 2; }

Tensor result_tensor(const Runner& runner, size_t call) {
  const Executable& executable = runner.executable();
  return executable.computation(executable.plan().calls[call].task).arguments().back();
}

}  // namespace

bool quantises(const graph::Plan& plan) {
  return std::ranges::any_of(plan.tasks, [](const graph::WeightedTask& task) {
    return std::ranges::any_of(task.task.variants.front().stages, [](const Stage& stage) {
      return is_quantised(stage.values.front().type()) && contains(stage.values.front(), Op::Round);
    });
  });
}

bool agree_but_for_flips(const Array& actual, const Array& expected, double tolerance) {
  if (!is_float(expected.type()) && !is_quantised(expected.type())) return false;
  const double largest = largest_value(expected);
  const double step = is_float(expected.type()) ? largest / kStepsOfByte : 1;
  double flipped = 0;
  for (int64_t i = 0, count = actual.size(); i < count; ++i) {
    const double gap = distance(Scalar::read(actual.type(), actual.data(), i),
                                Scalar::read(expected.type(), expected.data(), i));
    if (gap > kMostSteps * step) return false;
    if (gap > tolerance * largest) ++flipped;
  }
  return flipped <= 1 + (kMostFlippedShare * static_cast<double>(actual.size()));
}

std::optional<size_t> follow_roundings(const Runner& actual, const Runner& reference) {
  const std::vector<graph::Call>& calls = actual.executable().plan().calls;
  std::map<std::string, Array> stored;
  for (size_t call = 0; call < calls.size(); ++call) {
    actual.run(call);
    const Tensor result = result_tensor(actual, call);
    if (is_quantised(result.type) && !calls[call].result.empty())
      stored.emplace(calls[call].result, dense_copy(result, actual.arguments(call).back()));
  }
  const std::vector<graph::Call>& plain = reference.executable().plan().calls;
  for (size_t call = 0; call < plain.size(); ++call) {
    reference.run(call);
    const auto theirs = stored.find(plain[call].result);
    if (theirs == stored.end()) continue;
    // The plain plan's results are row-major.
    void* own = reference.arguments(call).back();
    if (!agree_but_for_flips(theirs->second, dense_copy(result_tensor(reference, call), own), 0)) return call;
    // The last result is an output, whose error is still to be reported.
    if (call + 1 < plain.size()) std::memcpy(own, theirs->second.data(), theirs->second.bytes());
  }
  return std::nullopt;
}

}  // namespace lw::engine
