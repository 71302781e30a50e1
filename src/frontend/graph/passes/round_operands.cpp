// Rounds the operands of each contraction to bf16, for a user who asks for that precision. Sums stay f32.
//
//   y = MatMul(x, w)  =>  at load: w16 = bf16(w)
//                         x16 = bf16(x)
//                         y = MatMul(f32(x16), f32(w16))

#include "frontend/graph/passes/round_operands.h"

#include <algorithm>
#include <map>
#include <ranges>
#include <set>

#include "compiler/ir/contraction.h"

namespace lw::graph {
namespace {

/// The tensors that a contraction multiplies, and those that are only padded or rearranged to make them.
std::set<Symbol> multiplied_tensors(const Computation& computation) {
  std::set<Symbol> tensors;
  for (const Stage& stage : std::views::reverse(computation.stages)) {
    const Expr& value = stage.values.front();
    const bool multiplies = is_bilinear(stage) && has_reuse(stage) && value.type() == DType::F32;
    const bool moves = tensors.contains(stage.name()) && !stage.reduction && stage.loads().size() == 1 &&
                       (value.is_load() || (value.op() == Op::Select && value.arg(1).is_load()));
    for (const Expr& load : multiplies || moves ? stage.loads() : std::vector<Expr>())
      tensors.insert(load.name());
  }
  return tensors;
}

/// Quantised products stay exact.
bool is_quantised(const Graph& graph, ValueId value) {
  const std::optional<size_t> widening = graph.value(value).widening;
  return widening && is_integer(graph.value(graph.nodes()[*widening].inputs.front()).type);
}

Expr as_f32(const std::vector<Expr>& elements) { return Expr::cast(DType::F32, elements[0]); }
Expr as_bf16(const std::vector<Expr>& elements) { return Expr::cast(DType::BF16, elements[0]); }

}  // namespace

std::vector<Node> round_operands(Graph& graph, const std::vector<Node>& nodes) {
  std::vector<Node> result;
  std::map<ValueId, ValueId> rounded;
  const auto round = [&](const Origin& origin, ValueId value) {
    const size_t before = graph.nodes().size();
    const ValueId narrow =
        graph.add_computation(origin, ops::elementwise({graph.value(value).tensor_type()}, as_bf16), {value});
    const ValueId wide = graph.add_widening(origin, as_f32, narrow);
    std::ranges::copy(std::span(graph.nodes()).subspan(before), std::back_inserter(result));
    return wide;
  };
  for (Node node : nodes) {
    if (const Computation* computation = node.computation()) {
      const std::set<Symbol> multiplied = multiplied_tensors(*computation);
      const std::vector<Tensor> arguments = computation->arguments();
      for (size_t i = 0; i < node.inputs.size(); ++i) {
        ValueId& input = node.inputs[i];
        if (!multiplied.contains(arguments[i].name) || is_quantised(graph, input)) continue;
        if (!rounded.contains(input)) rounded.emplace(input, round(node.origins.front(), input));
        input = rounded.at(input);
        if (!graph.value(input).constant)
          std::get<Computation>(node.definition).tensor(arguments[i].name).role = Role::Input;
      }
    }
    result.push_back(std::move(node));
  }
  return result;
}

}  // namespace lw::graph
