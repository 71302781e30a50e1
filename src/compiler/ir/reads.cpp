#include "compiler/ir/reads.h"
#include <algorithm>
#include <unordered_set>
#include "compiler/ir/simplify.h"
#include "compiler/ir/traverse.h"

namespace lw::inline ir {
namespace {

/// Relates a minimum, a maximum, a quotient or a remainder of indices to its operands.
void learn_definition(const Expr& part, Ranges& ranges) {
  const Op op = part.op();
  if (part.type() != DType::I64) return;
  if (op == Op::Min || op == Op::Max) {
    for (const Expr& side : part.args()) ranges.assume(op == Op::Min ? part <= side : side <= part);
  } else if (op == Op::Div && part.arg(1).as_integer().value_or(0) > 0) {
    ranges.assume(part * part.arg(1) <= part.arg(0) && part.arg(0) < (part + 1) * part.arg(1));
  } else if (op == Op::Mod && ranges.of(part.arg(1)).lo > 0) {
    ranges.assume(part < part.arg(1));
  }
}

class ReadFinder {
 public:
  using Seen = std::unordered_set<const void*>;

  explicit ReadFinder(const std::function<void(const Read&)>& visitor) : visitor_(visitor) {}

  void search(const Expr& expr, const Ranges& ranges, Seen& seen) {
    if ((expr.args().empty() && !expr.is_load()) || !seen.insert(expr.id()).second) return;
    if (expr.op() == Op::Select) return search_select(expr, ranges, seen);
    if (expr.is_load()) visitor_({expr, ranges, conditions_});
    for (const Expr& arg : expr.args()) search(arg, ranges, seen);
  }

 private:
  void search_select(const Expr& choice, const Ranges& ranges, Seen& seen) {
    const Expr& written = choice.arg(0);
    search(written, ranges, seen);
    const Expr condition = simplify(written, ranges);
    for (const bool taken : {true, false}) {
      if (condition == boolean(!taken)) continue;
      Ranges narrowed = ranges;
      // As written and as simplified, since an index may match either form.
      const bool learnt_as_written = narrowed.assume(written, taken);
      const bool learnt = narrowed.assume(condition, taken) || learnt_as_written;
      if (narrowed.is_unreachable()) continue;
      const Expr& side = choice.arg(taken ? 1 : 2);
      if (!learnt) {
        search(side, narrowed, seen);
        continue;
      }
      Seen seen_here;
      conditions_.push_back(taken ? written : !written);
      search(side, narrowed, seen_here);
      conditions_.pop_back();
    }
  }

  const std::function<void(const Read&)>& visitor_;
  std::vector<Expr> conditions_;
};

}  // namespace

Interval Read::values_of(const Expr& index) const {
  const Linear sum = Linear::of(index);
  // A maximum is at most the larger of what its sides can be.
  for (const auto& [atom, scale] : sum.terms) {
    if (atom.op() != Op::Max || scale != 1 || !contains(atom, Op::Size) || !atom.arg(1).as_integer())
      continue;
    const Interval first = values_of(index - atom + atom.arg(0));
    const Interval second = values_of(index - atom + atom.arg(1));
    return {std::max(first.lo, second.lo), std::max(first.hi, second.hi)};
  }
  Ranges known = ranges;
  visit(index, [&](const Expr& part) { learn_definition(part, known); });
  // Each form may match a fact that the other does not.
  return intersection(known.by_combining(index), known.by_combining(simplify(index, ranges)));
}

Read Read::in_sound_run() const {
  Read result = *this;
  for (const Expr& index : load.args()) {
    visit(index, [&](const Expr& part) {
      if (part.op() == Op::CheckIndex) result.ranges.assume(equal(part, part.arg(0)));
      learn_definition(part, result.ranges);
    });
  }
  // Data that have only now become bounded can be compared.
  if (!loads_in(load).empty()) {
    for (const Expr& condition : conditions) result.ranges.assume(condition);
  }
  return result;
}

Ranges ranges_of(const std::vector<Axis>& axes) {
  Ranges ranges;
  for (const Axis& axis : axes) ranges.set(axis.name, {0, std::max<int64_t>(axis.extent, 1) - 1});
  return ranges;
}

Ranges ranges_within_bounds(const std::vector<Axis>& axes) {
  Ranges ranges = ranges_of(axes);
  for (const Axis& axis : axes) {
    if (!axis.bound) continue;
    ranges.assume(axis.var() < *axis.bound);
    // An axis has a point only where the size that is kept from being negative is positive.
    if (axis.bound->op() != Op::Max || std::ranges::count(axis.bound->args(), Expr(0)) == 0) continue;
    ranges.assume(axis.var() < axis.bound->arg(axis.bound->arg(0) == 0 ? 1 : 0));
  }
  return ranges;
}

void for_each_read(std::span<const Expr> values, const Ranges& ranges,
                   const std::function<void(const Read&)>& visitor) {
  ReadFinder finder(visitor);
  ReadFinder::Seen seen;
  for (const Expr& value : values) finder.search(value, ranges, seen);
}

}  // namespace lw::inline ir
