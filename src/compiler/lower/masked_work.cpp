#include "compiler/lower/masked_work.h"

#include <algorithm>

#include "compiler/ir/masks.h"
#include "compiler/ir/simplify.h"
#include "compiler/ir/traverse.h"
#include "compiler/schedule/region.h"

namespace lw::lower {
namespace {

/// For each comparison of indices in a condition: by how much it holds at best, as the loops `running` go
/// through all their iterations. If `k <= 6 * o + i` and `i < 6` runs, that is `6 * o + 5 - k`. Where it is
/// negative, those loops can be skipped.
std::vector<Linear> slacks_of(const Expr& condition, const Block& block, Loops running,
                              const Ranges& ranges) {
  std::vector<Linear> slacks;
  if (contains(condition, Op::CheckIndex)) return slacks;
  for (const Expr& test : conjuncts_of(condition)) {
    const Expr over_loops = simplify(block.bind(test), ranges);
    const std::optional<Linear> slack = slack_of(over_loops);
    const auto is_bounded = [&](const Expr& side) { return ranges.of(side).is_bounded(); };
    if (!slack || !loads_in(test).empty() || !std::ranges::all_of(over_loops.args(), is_bounded)) continue;
    Linear outer = *slack;
    Linear inner;
    for (const Loop* loop : running) {
      const Expr terms = outer.take_terms_with(loop->var).expr();
      const bool grows = never_decreases(terms, loop->var);
      if (grows || never_decreases(-terms, loop->var)) {
        outer.add(
            Linear::of(simplify(substitute(terms, {{loop->var, grows ? loop->extent - 1 : 0}}), ranges)));
      } else {
        inner.add(Linear::of(terms));
      }
    }
    if (ranges.of(outer.add({.constant = ranges.of(inner).hi})).lo < 0) slacks.push_back(outer);
  }
  return slacks;
}

}  // namespace

std::vector<Expr> guards_of_mask(const Block& block, Loops loops, const Ranges& ranges) {
  const std::optional<Expr> mask = mask_of(block.stage);
  if (!mask) return {};
  Path tile;
  std::ranges::copy_if(loops, std::back_inserter(tile), [](const Loop* loop) {
    return loop->kind == LoopKind::Unrolled || loop->kind == LoopKind::Vector;
  });
  std::vector<Expr> guards;
  for (const Linear& slack : slacks_of(*mask, block, tile, ranges)) {
    const auto is_shortened = [&](const Loop* loop) {
      return loop->reduces && slack.slope(loop->var).value_or(0) != 0;
    };
    // In a recurrence, the mask also has the conditions under which the result is used at all.
    if (block.stage.is_in_system || std::ranges::any_of(loops, is_shortened)) guards.push_back(slack.expr());
  }
  return guards;
}

std::optional<Expr> sums_are_used(const Block& block, Loops loops, const Ranges& ranges) {
  if (!block.stage.reduction || block.results.size() != 1 || block.results[0].op() != Op::Select)
    return std::nullopt;
  // An index that is out of range is reported even if its term goes unused.
  if (contains(block.stage.values[0], Op::CheckIndex)) return std::nullopt;
  const Expr& choice = block.results[0];
  const auto reads_sum = [&](size_t operand) {
    return std::ranges::any_of(block.stage.reduction->combiner.accumulated,
                               [&](Symbol sum) { return mentions(choice.arg(operand), sum); });
  };
  if (reads_sum(0) || reads_sum(1) == reads_sum(2)) return std::nullopt;
  std::optional<Expr> used;
  for (const Linear& slack :
       slacks_of(reads_sum(1) ? choice.arg(0) : negation_of(choice.arg(0)), block, loops, ranges))
    used = used ? *used && slack.expr() >= 0 : slack.expr() >= 0;
  return used;
}

std::vector<Limit> limits_from_data(const Block& block, Loops loops) {
  if (!is_sparse(block.stage)) return {};
  const Expr& step = block.bindings[block.stage.all_axes().size() - 1];
  std::vector<Limit> limits = limits_of(block.stage);
  std::erase_if(limits, [&](const Limit& limit) {
    const Expr value = block.bind(limit.value);
    bool has_passed_step = false;
    return !contains(value, Op::Load) || std::ranges::any_of(loops, [&](const Loop* loop) {
      const bool is_step = mentions(step, loop->var);
      has_passed_step = has_passed_step || is_step;
      if (is_step) return loop->kind != LoopKind::Serial;
      return mentions(value, loop->var) && (has_passed_step || !loop->reduces);
    });
  });
  return limits;
}

}  // namespace lw::lower
