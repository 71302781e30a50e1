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

/// The length after which an operand repeats along an axis, because it reads it only as `axis % length`.
std::optional<int64_t> period_along(const Expr& operand, const Axis& axis) {
  std::optional<int64_t> period;
  const Expr rest = rewrite(operand, [&](const Expr& expr) {
    const int64_t length =
        expr.op() == Op::Mod && expr.arg(0) == axis.var() ? expr.arg(1).as_integer().value_or(0) : 0;
    if (length <= 0 || period.value_or(length) != length) return expr;
    period = length;
    return Expr(0);
  });
  return mentions(rest, axis.name) ? std::nullopt : period;
}

/// The stage that holds an operand, and where the reader finds the operand in it.
struct Copy {
  Stage stage;
  std::vector<Expr> indices;
};

/// A map's operand is indexed by its axes, so the map can still be inlined or moved.
Copy copy_over_axes(const Block& reader, const Expr& operand, Symbol name) {
  Copy copy{{.outputs = {name}}};
  Substitution as_axes;
  for (const Axis& axis : reader.axes()) {
    if (!mentions(operand, axis.name)) continue;
    const int64_t length = std::min(period_along(operand, axis).value_or(axis.extent), axis.extent);
    copy.stage.axes.push_back({fmt::format("d{}", as_axes.size()), length});
    as_axes.emplace_back(axis.name, copy.stage.axes.back().var());
    copy.indices.push_back(length < axis.extent ? axis.var() % length : axis.var());
  }
  copy.stage.values = {substitute(operand, as_axes)};
  return copy;
}

Copy copy_over_loops(Block& reader, const Path& path, const Expr& operand, Symbol name) {
  const Expr bound = reader.bind(operand);
  Copy copy{{.outputs = {name}}};
  Substitution as_axes;
  for (const Loop* loop : path) {
    if (!mentions(bound, loop->var)) continue;
    const Axis& axis = copy.stage.axes.emplace_back(Axis{fmt::format("d{}", as_axes.size()), loop->extent});
    as_axes.emplace_back(loop->var, axis.var());
    reader.loop_axes.push_back({name.dot("%" + axis.name.str()), axis.extent});
    reader.bindings.push_back(Expr::var(loop->var));
    copy.indices.push_back(reader.loop_axes.back().var());
  }
  copy.stage.values = {substitute(bound, as_axes)};
  return copy;
}

}  // namespace

void apply(LoopTree& tree, const step::CacheOperand& cache) {
  const PlacedBlock placed = tree.find_block(cache.reader);
  Block& reader = tree.block(cache.reader);
  if (reader.stage.is_recurrence()) fail("{} reads its own values; use cache_read", cache.reader);
  if (reader.stage.has_bounds()) fail("the lengths of {} are not known until the run", cache.reader);
  if (attach_depth(placed) > 0 || reader.is_merged || !reader.guards.empty())
    fail("{} is already placed, or has a remainder; take this step first", cache.reader);
  const Expr operand = operand_of(placed, cache.tensor);
  for (const Expr& load : loads_in(operand)) require_whole_before(tree, load.name(), cache.reader);

  Copy cached = reader.stage.reduction ? copy_over_loops(reader, placed.path, operand, cache.copy)
                                       : copy_over_axes(reader, operand, cache.copy);
  Stage& stage = cached.stage;
  Ranges ranges;
  for (const Axis& axis : stage.axes) ranges.set(axis.name, {0, std::max<int64_t>(axis.extent, 1) - 1});
  stage.values = {simplify(stage.values[0], ranges)};
  const Shape shape = extents_of(stage.axes);
  element_count(shape);
  const Tensor copy{cache.copy, Role::Temporary, operand.type(), shape, row_major_strides(shape)};
  add_temporary(tree, copy);
  for (Expr& value : reader.stage.values)
    value = rewrite(value, [&](const Expr& expr) { return expr == operand ? copy(cached.indices) : expr; });
  TreeNode nest = nest_with_new_names(tree, make_block(std::move(stage)), shape);
  tree.root.body.insert(nest_of(tree.root, reader.stage.name()), std::move(nest));
}

}  // namespace lw::inline schedule
