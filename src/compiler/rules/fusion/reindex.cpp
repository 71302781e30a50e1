#include "compiler/rules/fusion/reindex.h"

#include <algorithm>
#include <ranges>

#include "compiler/ir/simplify.h"
#include "compiler/rules/access.h"

namespace lw::rules {
namespace {

/// Where a load cuts an axis into digits: 4 for `y / 4`, and 8 and 2 for `y / 2 % 4`.
std::set<int64_t, std::greater<>> cuts_of(const Axis& axis, const Expr& load) {
  std::set<int64_t, std::greater<>> cuts;
  visit(load, [&](const Expr& expr) {
    if (expr.op() != Op::Div && expr.op() != Op::Mod) return;
    const Expr& left = expr.arg(0);
    const int64_t by = expr.arg(1).as_integer().value_or(0);
    if (left == axis.var()) cuts.insert(by);
    if (left.op() == Op::Div && left.arg(0) == axis.var())
      cuts.insert(by * left.arg(1).as_integer().value_or(0));
  });
  std::erase_if(cuts, [&](int64_t cut) { return cut <= 1 || cut >= axis.extent; });
  return cuts;
}

Ranges ranges_over(const std::vector<Axis>& axes) {
  Ranges ranges;
  for (const Axis& axis : axes) ranges.set(axis.name, {0, axis.extent - 1});
  return ranges;
}

class Reindexer {
 public:
  Reindexer(const LoopTree& tree, const Block& block, Expr load)
      : view_(view_of(tree, block)),
        load_(std::move(load)),
        dimensions_(tree.storage.at(load_.name()).order) {}

  std::optional<Reindexing> run() && {
    if (!split_into_digits() || steps_.empty()) return std::nullopt;
    // The producer's dimensions in its storage's order, each as the digits that count through it.
    std::vector<std::vector<Axis>> counters;
    std::vector<Axis> unused = digits_;
    for (const size_t d : dimensions_) {
      const std::optional<std::vector<Axis>> counter = counter_of(load_.arg(d));
      if (!counter || !without(*counter, unused).empty()) return std::nullopt;
      unused = without(unused, *counter);
      counters.push_back(*counter);
    }
    // The vectors keep an axis of the reader's own.
    if (counters.back().size() != 1 || !is_among(counters.back().front(), view_.stage.axes))
      return std::nullopt;
    const std::vector<Axis> repeating = real_axes(unused);

    std::vector<Axis> loops = without(unused, repeating);
    for (const std::vector<Axis>& counter : counters) {
      if (&counter == &counters.back()) loops.insert(loops.end(), repeating.begin(), repeating.end());
      loops.insert(loops.end(), counter.begin(), counter.end());
    }
    steps_.emplace_back(step::Reorder{loop_names(view_.stage, loops)});
    digits_ = loops;
    for (size_t i = 0; i < counters.size(); ++i) {
      if (counters[i].size() > 1) fuse(counters[i], dimensions_[i]);
    }
    view_.stage.axes = view_.order = digits_;
    return Reindexing{std::move(steps_), std::move(view_)};
  }

 private:
  bool split_into_digits() {
    Substitution values;
    for (const Axis& axis : view_.stage.axes) {
      Axis rest = axis;
      Expr value = 0;
      for (const int64_t cut : cuts_of(axis, load_)) {
        if (rest.name != axis.name && rest.extent % cut != 0) return false;
        const Axis high{rest.name.dot("o"), ceil_div(rest.extent, cut)};
        const Axis low{rest.name.dot("i"), cut};
        const Stage& stage = view_.stage;
        steps_.emplace_back(
            step::Split{loop_name(stage, rest), cut, loop_name(stage, high), loop_name(stage, low)});
        digits_.push_back(high);
        value = value + high.var() * cut;
        rest = low;
      }
      digits_.push_back(rest);
      values.emplace_back(axis.name, value + rest.var());
    }
    substitute_all(values);
    return true;
  }

  /// The digits of an index that counts through them in turn, the slowest first.
  [[nodiscard]] std::optional<std::vector<Axis>> counter_of(const Expr& index) const {
    Linear sum = Linear::of(index);
    std::ranges::sort(sum.terms, {}, &Linear::Term::scale);
    std::vector<Axis> counter;
    for (const auto& [atom, scale] : sum.terms) {
      const auto digit = std::ranges::find(digits_, atom, &Axis::var);
      if (digit == digits_.end() || scale != element_count(extents_of(counter))) return std::nullopt;
      counter.insert(counter.begin(), *digit);
    }
    return counter;
  }

  void fuse(const std::vector<Axis>& counter, size_t dimension) {
    const Axis all{counter.back().name.dot("all"), element_count(extents_of(counter))};
    steps_.emplace_back(step::Fuse{loop_names(view_.stage, counter), loop_name(view_.stage, all)});
    *std::ranges::find(digits_, counter.back().name, &Axis::name) = all;
    digits_ = without(digits_, counter);
    // The simplifier need not see that the digits add up to the fused loop again.
    std::vector<Expr> indices = load_.args();
    indices[dimension] = all.var() + Linear::of(indices[dimension]).constant;
    const Expr read = std::exchange(load_, load_.with(indices));
    for (Expr& value : view_.stage.values)
      value = rewrite(value, [&](const Expr& expr) { return expr == read ? load_ : expr; });
    Substitution values;
    int64_t below = 1;
    for (const Axis& digit : std::views::reverse(counter)) {
      values.emplace_back(digit.name, all.var() / below % digit.extent);
      below *= digit.extent;
    }
    substitute_all(values);
  }

  void substitute_all(const Substitution& values) {
    const Ranges ranges = ranges_over(digits_);
    const auto change = [&](const Expr& expr) {
      return expr.is_load() ? simplify(substitute(expr, values), ranges) : expr;
    };
    load_ = change(load_);
    view_.written = change(view_.written);
    for (Expr& value : view_.stage.values) value = rewrite(value, change);
  }

  StageView view_;
  Expr load_;
  std::vector<size_t> dimensions_;
  std::vector<Axis> digits_;
  Schedule steps_;
};

}  // namespace

std::optional<Reindexing> find_reindexing(const Draft& draft, const Block& block) {
  const Stage& stage = block.stage;
  if (stage.reduction || draft.has_loop_hints(stage)) return std::nullopt;
  std::vector<Expr> loads = stage.loads();
  std::erase_if(loads, [&](const Expr& load) { return !is_computed_in_run(draft.tree(), load.name()); });
  if (loads.size() != 1 || loads.front().args().empty() || !contains(loads.front(), Op::Div))
    return std::nullopt;
  return Reindexer(draft.tree(), block, loads.front()).run();
}

}  // namespace lw::rules
