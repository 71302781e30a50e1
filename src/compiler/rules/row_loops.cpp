#include "compiler/rules/row_loops.h"

#include <algorithm>
#include <set>

#include "compiler/ir/simplify.h"
#include "compiler/rules/access.h"

namespace lw::rules {
namespace {

/// Where the indices cut an axis into digits: 4 for `y / 4`, and 2 and 8 for `y / 2 % 4`.
std::set<int64_t, std::greater<>> cuts_of(const Axis& axis, const std::vector<Expr>& indices) {
  std::set<int64_t, std::greater<>> cuts;
  for (const Expr& index : indices) {
    visit(index, [&](const Expr& expr) {
      if (expr.op() != Op::Div && expr.op() != Op::Mod) return;
      const Expr& left = expr.arg(0);
      const int64_t by = expr.arg(1).as_integer().value_or(0);
      if (left == axis.var()) cuts.insert(by);
      if (left.op() == Op::Div && left.arg(0) == axis.var())
        cuts.insert(by * left.arg(1).as_integer().value_or(0));
    });
  }
  std::erase_if(cuts, [](int64_t cut) { return cut <= 1; });
  return cuts;
}

}  // namespace

std::optional<ReaderLoops> loop_over_rows(Draft& draft, const Stage& reader, const TransformChain& chain) {
  const std::vector<Axis> axes =
      in_memory_order(draft.tree(), written_element(draft.tree(), reader), reader.axes);
  const auto columns = std::ranges::find(axes, chain.indices.back(), &Axis::var);
  if (columns == axes.end()) return std::nullopt;
  ReaderLoops loops{.columns = loop_name(reader, *columns)};
  std::vector<Symbol> digits;
  for (const Axis& axis : without(axes, {*columns})) {
    Symbol rest = loop_name(reader, axis);
    for (const int64_t cut : cuts_of(axis, chain.indices)) {
      const Halves halves = split(draft, rest, cut);
      digits.push_back(halves.outer);
      rest = halves.inner;
    }
    digits.push_back(rest);
  }

  const PlacedBlock placed = draft.tree().find_block(reader.name());
  const auto over_loops = [&](const Expr& index) {
    return simplify(placed.block->bind(index), ranges_of(placed.path));
  };
  const Expr row = over_loops(chain.row());
  Expr count = 0;
  for (const Symbol digit : digits) {
    const auto picks_point = [&](const Expr& index) { return mentions(over_loops(index), digit); };
    if (mentions(row, digit)) {
      loops.rows.push_back(digit);
      count = count * draft.tree().path_to(digit).back()->extent + Expr::var(digit);
    } else {
      const std::span points = std::span(chain.indices).first(chain.after.size());
      (std::ranges::any_of(points, picks_point) ? loops.inner : loops.outer).push_back(digit);
    }
  }
  if (loops.rows.empty() || Linear::of(simplify(count)) != Linear::of(row)) return std::nullopt;

  step::Reorder order{loops.outer};
  order.loops.insert(order.loops.end(), loops.rows.begin(), loops.rows.end());
  order.loops.insert(order.loops.end(), loops.inner.begin(), loops.inner.end());
  order.loops.push_back(loops.columns);
  draft.add(order);
  return loops;
}

}  // namespace lw::rules
