#include "graph/edit.h"

#include <algorithm>
#include <ranges>
#include <unordered_set>

#include "ir/traverse.h"

namespace lw {

void rewrite_loads(Computation& computation, const std::function<Expr(const Expr&)>& rule) {
  for (Stage& stage : computation.stages) {
    for (Expr& value : stage.values) {
      value = rewrite(value, [&](const Expr& expr) { return expr.is_load() ? rule(expr) : expr; });
    }
  }
}

void remove_unused(Computation& computation) {
  std::unordered_set<Symbol> used;
  for (const Tensor& tensor : computation.tensors) {
    if (tensor.role == Role::Output) used.insert(tensor.name);
  }
  for (const Stage& stage : std::views::reverse(computation.stages)) {
    if (std::ranges::none_of(stage.outputs, [&](Symbol output) { return used.contains(output); })) continue;
    used.insert(stage.outputs.begin(), stage.outputs.end());
    for (const Expr& load : stage.loads()) used.insert(load.name());
  }
  std::erase_if(computation.stages, [&](const Stage& stage) { return !used.contains(stage.name()); });
  std::erase_if(computation.tensors, [&](const Tensor& tensor) { return !used.contains(tensor.name); });
}

}  // namespace lw
