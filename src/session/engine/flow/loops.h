#pragma once

#include <functional>
#include "session/engine/flow/routine.h"

namespace lw::engine {

/// A loop that states no bound, or one beyond 2^31, fails after this many iterations.
inline constexpr int64_t kMaxUnboundedIterations = 1'000'000;

/// Runs the body of a node once. Refuses the wrong number of inputs.
using RunBody = std::function<std::vector<Value>(std::vector<Value>)>;

// Each gives the outputs of its node.
std::vector<Value> run_loop(RoutineCall& call, const RunBody& body);
std::vector<Value> run_scan(RoutineCall& call, const RunBody& body);
std::vector<Value> run_sequence_map(RoutineCall& call, const RunBody& body);

/// Refuses anything but one bool.
bool truth_of(const Value& condition);

}  // namespace lw::engine
