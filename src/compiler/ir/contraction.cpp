#include "compiler/ir/contraction.h"

#include <algorithm>

#include "compiler/ir/traverse.h"

namespace lw::inline ir {
namespace {

bool any_moves_along(const std::vector<Expr>& loads, const Axis& axis) {
  return std::ranges::any_of(loads, [&](const Expr& load) { return mentions(load, axis.name); });
}

}  // namespace

Contraction contraction_along(const Stage& reduction, const Axis& column) {
  Contraction view;
  if (reduction.reduction) view.depth = reduction.reduction->axes;
  for (const Expr& load : reduction.loads())
    (mentions(load, column.name) ? view.column_operands : view.row_operands).push_back(load);
  for (const Axis& axis : reduction.axes) {
    const bool is_real = axis.extent > 1;
    if (is_real && axis.name != column.name && !any_moves_along(view.column_operands, axis)) {
      view.rows.push_back(axis);
    } else if (is_real && !any_moves_along(view.row_operands, axis)) {
      view.columns.push_back(axis);
    } else {
      view.batch.push_back(axis);
    }
  }
  return view;
}

std::optional<Contraction> find_contraction(const Stage& stage) {
  if (!stage.reduction) return std::nullopt;
  for (auto column = stage.axes.rbegin(); column != stage.axes.rend(); ++column) {
    if (column->extent <= 1) continue;
    Contraction view = contraction_along(stage, *column);
    const auto moves_an_operand = [&](const Axis& row) { return any_moves_along(view.row_operands, row); };
    if (!view.column_operands.empty() && std::ranges::any_of(view.rows, moves_an_operand)) return view;
  }
  return std::nullopt;
}

bool is_bilinear(const Stage& stage) {
  if (!stage.reduction || stage.reduction->combiner.builtin() != Op::Add) return false;
  const Expr& term = stage.values.front();
  return term.op() == Op::Mul && term.arg(0).is_load() && term.arg(1).is_load() && term.arg(0) != term.arg(1);
}

bool ScaledProduct::scaling_mentions(Symbol variable) const {
  return mentions(scale, variable) || (offset && mentions(*offset, variable));
}

std::optional<ScaledProduct> as_scaled_product(const Expr& term) {
  if (term.op() != Op::Mul || term.type() != DType::F32) return std::nullopt;
  const bool has_offset = term.arg(0).op() == Op::Add;
  const Expr& converted = has_offset ? term.arg(0).arg(0) : term.arg(0);
  if (converted.op() != Op::Cast || converted.arg(0).op() != Op::Mul || converted.arg(0).type() != DType::I32)
    return std::nullopt;
  return ScaledProduct{converted.arg(0), has_offset ? std::optional(term.arg(0).arg(1)) : std::nullopt,
                       term.arg(1)};
}

}  // namespace lw::inline ir
