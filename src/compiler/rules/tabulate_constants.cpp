// Copies, at load time, the constants that a map would gather, into the order in which it reads them.
//
//   for b, i: Y[b, i] = X[b, i] * C[i % 16 * 64]  =>  at load: for d < 16: Table[d] = C[d * 64]
//                                                     for b, i: Y[b, i] = X[b, i] * Table[i % 16]

#include <algorithm>

#include "compiler/rules/access.h"
#include "compiler/rules/rules.h"

namespace lw::rules {
namespace {

// A table must be read this often in a run, or its larger size would cost more than the gathers.
constexpr double kReadsToRepayTable = 4;

bool is_gathered_constant(const LoopTree& tree, const Stage& stage, const Expr& load, const Axis& along) {
  std::vector<Axis> moved = stage.axes;
  std::erase_if(moved, [&](const Axis& axis) { return !mentions(load, axis.name); });
  const std::optional<int64_t> stride = stride_along(tree, load, along);
  return is_known_at_load(tree, load.name()) && stride != 0 && stride != 1 && loads_in(load).size() == 1 &&
         moved.back().name == along.name && kReadsToRepayTable * points_of(moved) <= points_of(stage.axes);
}

}  // namespace

std::vector<Draft> tabulate_constants(const Draft& draft, const Block& block) {
  const Stage& stage = block.stage;
  if (stage.reduction || stage.axes.empty() || is_known_at_load(draft.tree(), stage.name())) return {};
  const Axis along = in_memory_order(draft.tree(), written_element(draft.tree(), stage), stage.axes).back();
  std::vector<Draft> result;
  for (const Expr& load : stage.loads()) {
    if (along.extent < draft.lanes(stage) || !is_gathered_constant(draft.tree(), stage, load, along))
      continue;
    Draft next = result.empty() ? draft : result.front();
    const Symbol table = next.fresh_tensor_name(load.name().str() + "_table");
    // The step takes the largest operand round the load, which may read an input too.
    if (next.try_add(step::CacheOperand{load.name(), stage.name(), table}) &&
        is_known_at_load(next.tree(), table))
      result = {std::move(next)};
  }
  return result;
}

}  // namespace lw::rules
