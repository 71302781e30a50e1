#include "compiler/ir/reads.h"
#include <algorithm>
#include <unordered_set>
#include "compiler/ir/simplify.h"

namespace lw::inline ir {
namespace {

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
  // Each form may match a fact that the other does not.
  return intersection(ranges.by_combining(index), ranges.by_combining(simplify(index, ranges)));
}

Ranges ranges_of(const std::vector<Axis>& axes) {
  Ranges ranges;
  for (const Axis& axis : axes) ranges.set(axis.name, {0, std::max<int64_t>(axis.extent, 1) - 1});
  return ranges;
}

Ranges ranges_within_bounds(const std::vector<Axis>& axes) {
  Ranges ranges = ranges_of(axes);
  for (const Axis& axis : axes) {
    if (axis.bound) ranges.assume(axis.var() < *axis.bound);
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
