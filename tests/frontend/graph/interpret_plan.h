#pragma once

#include <vector>

#include "compiler/ir/interpreter.h"
#include "frontend/graph/plan.h"

namespace lw {

/// Makes a plan's calls with the interpreter, and gives the graph's outputs.
inline std::vector<Array> interpret_plan(const graph::Graph& graph, const graph::Plan& plan,
                                         const std::vector<Array>& inputs) {
  std::vector<Array> outputs;
  for (const graph::ValueId output : graph.outputs())
    outputs.emplace_back(graph.value(output).type, graph.value(output).shape);
  const Array arena(DType::U8, {static_cast<int64_t>(plan.arena_bytes)});
  const auto buffer_of = [&](const graph::Operand& operand) -> const Array& {
    if (operand.space == graph::Operand::Space::Input) return inputs.at(operand.index);
    if (operand.space == graph::Operand::Space::Output) return outputs.at(operand.index);
    return operand.space == graph::Operand::Space::Constant ? plan.constants.at(operand.index) : arena;
  };
  for (const graph::Call& call : plan.calls) {
    std::vector<void*> arguments;
    arguments.reserve(call.operands.size());
    for (const graph::Operand& operand : call.operands)
      arguments.push_back(buffer_of(operand).data<std::byte>() + operand.offset);
    interpret(plan.tasks[call.task].task.variants.front(), arguments);
  }
  return outputs;
}

}  // namespace lw
