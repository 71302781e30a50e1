#include "compiler/schedule/operand_values.h"

#include <algorithm>

#include "compiler/ir/contraction.h"
#include "compiler/ir/traverse.h"

namespace lw::inline schedule {
namespace {

/// An expression may share nodes, so the walk must stop branching early. Copies and casts do not branch, and
/// do not count: a schedule adds them, which must not hide what the rules have seen.
constexpr int kMostLevels = 12;

/// What a temporary's stage stores, unless it is a recurrence.
std::optional<Expr> definition_of(const Expr& load, const LoopTree& tree) {
  if (!tree.storage.contains(load.name())) return std::nullopt;
  const Block& block = *tree.find_block(load.name()).block;
  const Stage& stage = block.stage;
  if (stage.is_recurrence()) return std::nullopt;
  const size_t output = std::ranges::find(stage.outputs, load.name()) - stage.outputs.begin();
  return stage.reduction ? block.results[output] : stage.values[output];
}

/// Unbounded for 64 bits.
Interval values_of_type(DType type) {
  return size_of(type) == 8 ? Interval{}
                            : Interval{Scalar::lowest(type).integer(), Scalar::highest(type).integer()};
}

bool lies_in(Interval inner, Interval outer) { return inner.lo >= outer.lo && inner.hi <= outer.hi; }

Interval values_of(const Expr& integer, const LoopTree& tree, int level = 0);

/// Of the true result, which may not fit its type.
Interval values_before_wrapping(const Expr& expr, const LoopTree& tree, int level) {
  const auto operand = [&](size_t position) { return values_of(expr.arg(position), tree, level + 1); };
  if (expr.is_load()) {
    const std::optional<Expr> definition = definition_of(expr, tree);
    return definition ? values_of(*definition, tree, level) : Interval{};
  }
  if (expr.op() == Op::Cast)
    return is_float(expr.arg(0).type()) ? Interval{} : values_of(expr.arg(0), tree, level);
  if (expr.args().size() < 2 || expr.type() == DType::Bool || size_of(expr.type()) == 8) return {};
  const Interval a = operand(expr.args().size() - 2);
  const Interval b = operand(expr.args().size() - 1);
  switch (expr.op()) {
    case Op::Add: return {a.lo + b.lo, a.hi + b.hi};
    case Op::Sub: return {a.lo - b.hi, a.hi - b.lo};
    case Op::Min: return {std::min(a.lo, b.lo), std::min(a.hi, b.hi)};
    case Op::Max: return {std::max(a.lo, b.lo), std::max(a.hi, b.hi)};
    case Op::Select: return {std::min(a.lo, b.lo), std::max(a.hi, b.hi)};
    case Op::BitAnd: return b.lo >= 0 ? Interval{0, b.hi} : Interval{};
    case Op::ShiftRight:
      return b.is_point() && lies_in(b, {0, 31}) ? Interval{a.lo >> b.lo, a.hi >> b.lo} : Interval{};
    default: return {};
  }
}

Interval values_of(const Expr& integer, const LoopTree& tree, int level) {
  const Interval any = values_of_type(integer.type());
  if (integer.op() == Op::Const) return {integer.value().integer(), integer.value().integer()};
  if (level > kMostLevels) return any;
  const Interval values = values_before_wrapping(integer, tree, level);
  return lies_in(values, any) ? values : any;
}

bool holds_floats(DType type, const Expr& value, const LoopTree& tree, int level) {
  if (value.type() == type || size_of(value.type()) < size_of(type)) return true;
  if (value.op() == Op::Const) return value.value().cast(type).cast(value.type()) == value.value();
  if (level >= kMostLevels) return false;
  const auto holds = [&](const Expr& part) { return holds_floats(type, part, tree, level + 1); };
  if (value.op() == Op::Select) return holds(value.arg(1)) && holds(value.arg(2));
  if (value.op() == Op::Cast) {
    const DType from = value.arg(0).type();
    return is_float(from) && size_of(from) < size_of(value.type()) &&
           holds_floats(type, value.arg(0), tree, level);
  }
  const std::optional<Expr> definition = value.is_load() ? definition_of(value, tree) : std::nullopt;
  return definition && holds_floats(type, *definition, tree, level);
}

}  // namespace

bool holds_values(DType type, const Expr& value, const LoopTree& tree) {
  if (type == value.type()) return true;
  if (is_float(type) && is_float(value.type())) return holds_floats(type, value, tree, 0);
  if (!is_integer(type) || !is_integer(value.type()) || type == DType::U64 || value.type() == DType::U64)
    return false;
  return lies_in(values_of(value, tree), values_of_type(type));
}

std::optional<Factors> factors_of(const Stage& stage, const Expr& term, Symbol column) {
  if (const std::optional<ScaledProduct> scaled = as_scaled_product(term)) {
    std::optional<Factors> integers = factors_of(stage, scaled->product, column);
    if (integers) integers->is_scaled = true;
    return integers;
  }
  if (!stage.reduction || stage.reduction->combiner.builtin() != Op::Add || term.op() != Op::Mul)
    return std::nullopt;
  const size_t side = mentions(term.arg(0), column) ? 0 : 1;
  if (!mentions(term.arg(side), column) || mentions(term.arg(1 - side), column)) return std::nullopt;
  return Factors{term.arg(1 - side), term.arg(side)};
}

bool can_multiply(const Instruction& instruction, const Factors& factors, const LoopTree& tree) {
  if (factors.row.type() != instruction.sum_type || !holds_values(instruction.row_type, factors.row, tree) ||
      !holds_values(instruction.column_type, factors.column, tree))
    return false;
  if (!instruction.saturates_pairs && !factors.is_scaled) return true;
  const Interval a = values_of(factors.row, tree);
  const Interval b = values_of(factors.column, tree);
  constexpr Interval kBytes{-UINT8_MAX, UINT8_MAX};
  if (!instruction.saturates_pairs) return lies_in(a, kBytes) && lies_in(b, kBytes);
  const auto [least, most] = std::minmax({a.lo * b.lo, a.lo * b.hi, a.hi * b.lo, a.hi * b.hi});
  return lies_in({2 * least, 2 * most}, values_of_type(DType::I16));
}

}  // namespace lw::inline schedule
