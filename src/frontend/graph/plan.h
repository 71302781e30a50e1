#pragma once

#include <string>
#include <vector>

#include "frontend/graph/decisions.h"
#include "frontend/ops/variants.h"

namespace lw::graph {

/// Of the arena, and of every buffer in it.
inline constexpr size_t kArenaAlignment = 64;

/// Where the first element of one argument of a call lies.
struct Operand {
  enum class Space : std::uint8_t { Input, Output, Constant, Arena };

  Space space;
  /// Into `Graph::inputs()`, `Graph::outputs()` or `Plan::constants`; 0 for the arena.
  size_t index = 0;
  /// In bytes.
  size_t offset = 0;
  /// The bytes by which it moves on with each step of a repeated call.
  size_t step = 0;

  friend bool operator==(const Operand&, const Operand&) = default;
};

struct WeightedTask {
  /// Under canonical names. No two tasks of a plan print alike.
  Task task;
  /// "Conv+Add+Relu 1x64x56x56". Several tasks may share one.
  std::string name;
  /// How many calls it has.
  int weight = 0;
};

struct Call {
  /// Into `Plan::tasks`.
  size_t task;
  /// The names of the model's nodes that it covers, in order; the last one gives the result.
  std::vector<std::string> nodes;
  /// One for each of `Computation::arguments()`. Arguments of Role::Constant, and only those, lie in
  /// Space::Constant. The last is the call's result. No output shares an element with another argument;
  /// an earlier call's result may be read from Space::Output.
  std::vector<Operand> operands;
  /// The model's name for the result; empty if it has none. The last argument has its shape and strides.
  /// Calls with the same non-empty `result`, in any two plans of one graph, give the same tensor.
  std::string result;
  /// How often it is made: a constant, or an open size.
  Expr steps = 1;
};

/// How to run a graph: make the calls in order. The model's inputs and outputs are dense and row-major.
/// The calls write every element of every output.
struct Plan {
  std::vector<WeightedTask> tasks;
  std::vector<Call> calls;
  /// These share their memory with the graph's weights, and are aligned only to their element size.
  std::vector<Array> constants;
  size_t arena_bytes = 0;
  /// Whether its buffers have room for open sizes, so that a run touches little of the arena.
  bool has_room = false;
};

enum class PlanMode : std::uint8_t {
  Optimised,
  /// A call for each node that computes, with row-major results: the reference for the other mode.
  Plain,
};

/// Of the operands of contractions whose type is f32.
enum class Precision : std::uint8_t {
  F32,
  /// The same, with a variant that splits each operand into two of bf16.
  F32InHalves,
  BF16,
};

inline ops::Splitting splitting_for(Precision precision) {
  return precision == Precision::F32InHalves ? ops::Splitting::Yes : ops::Splitting::No;
}

Plan make_plan(Graph graph, PlanMode mode = PlanMode::Optimised, Precision precision = Precision::F32,
               const Decisions& decisions = {});

/// Makes a call of its own of each step of a repeated one. The plan has no open sizes.
void write_out_steps(Plan& plan);

}  // namespace lw::graph
