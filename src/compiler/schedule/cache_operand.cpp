#include <algorithm>

#include "compiler/ir/simplify.h"
#include "compiler/ir/traverse.h"
#include "compiler/schedule/apply_step.h"
#include "compiler/schedule/tree_edits.h"
#include "support/base/error.h"

namespace lw::inline schedule {
namespace {

/// Adds the largest parts of `expr` that read a tensor, and that some spatial loop does not change.
void find_operands(const Expr& expr, Symbol tensor, const PlacedBlock& reader, std::vector<Expr>& operands) {
  if (std::ranges::count(loads_in(expr), tensor, &Expr::name) == 0) return;
  const Expr bound = reader.block->bind(expr);
  const bool is_reused = std::ranges::any_of(reader.path, [&](const Loop* loop) {
    return !loop->reduces && loop->extent > 1 && !mentions(bound, loop->var);
  });
  // A side of a select may not be evaluated without its condition.
  if (is_reused || expr.is_load() || expr.op() == Op::Select) {
    if (std::ranges::count(operands, expr) == 0) operands.push_back(expr);
    return;
  }
  for (const Expr& arg : expr.args()) find_operands(arg, tensor, reader, operands);
}

Expr operand_of(const PlacedBlock& reader, Symbol tensor) {
  const Stage& stage = reader.block->stage;
  std::vector<Expr> operands;
  for (const Expr& value : stage.values) find_operands(value, tensor, reader, operands);
  if (operands.empty()) fail("the steps of {} do not read {}", stage.name(), tensor);
  if (operands.size() > 1) fail("{} reads {} in several operands; use cache_read", stage.name(), tensor);
  return operands.front();
}

}  // namespace

void apply(LoopTree& tree, const step::CacheOperand& cache) {
  const PlacedBlock placed = tree.find_block(cache.reader);
  Block& reader = tree.block(cache.reader);
  if (!reader.stage.reduction) fail("{} is not a reduction; use cache_read", cache.reader);
  if (reader.stage.has_bounds()) fail("the lengths of {} are not known until the run", cache.reader);
  if (attach_depth(placed) > 0 || reader.is_merged || !reader.guards.empty())
    fail("{} is already placed, or has a remainder; take this step first", cache.reader);
  const Expr operand = operand_of(placed, cache.tensor);
  for (const Expr& load : loads_in(operand)) require_whole_before(tree, load.name(), cache.reader);

  const Expr bound = reader.bind(operand);
  Stage stage{.outputs = {cache.copy}};
  Substitution as_axes;
  Ranges ranges;
  std::vector<Expr> indices;
  for (const Loop* loop : placed.path) {
    if (!mentions(bound, loop->var)) continue;
    const Axis& axis = stage.axes.emplace_back(Axis{fmt::format("d{}", stage.axes.size()), loop->extent});
    as_axes.emplace_back(loop->var, axis.var());
    ranges.set(axis.name, {0, std::max<int64_t>(axis.extent, 1) - 1});
    reader.loop_axes.push_back({cache.copy.dot("%" + axis.name.str()), axis.extent});
    reader.bindings.push_back(Expr::var(loop->var));
    indices.push_back(reader.loop_axes.back().var());
  }
  stage.values = {simplify(substitute(bound, as_axes), ranges)};

  const Shape shape = extents_of(stage.axes);
  element_count(shape);
  const Tensor copy{cache.copy, Role::Temporary, operand.type(), shape, row_major_strides(shape)};
  add_temporary(tree, copy);
  for (Expr& value : reader.stage.values)
    value = rewrite(value, [&](const Expr& expr) { return expr == operand ? copy(indices) : expr; });
  TreeNode nest = nest_with_new_names(tree, make_block(std::move(stage)), shape);
  tree.root.body.insert(nest_of(tree.root, reader.stage.name()), std::move(nest));
}

}  // namespace lw::inline schedule
