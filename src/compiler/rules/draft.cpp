#include "compiler/rules/draft.h"

#include <algorithm>
#include <numeric>

#include "compiler/ir/simplify.h"
#include "compiler/rules/access.h"
#include "compiler/schedule/replay.h"
#include "support/base/error.h"

namespace lw::rules {

bool Draft::has_stage(Symbol name) const {
  return std::ranges::any_of(tree_.blocks(),
                             [&](const PlacedBlock& placed) { return placed.block->stage.name() == name; });
}

bool Draft::has_hint(Symbol stage, Hint::Kind kind) const {
  return std::ranges::any_of(hints,
                             [&](const Hint& hint) { return hint.stage == stage && hint.kind == kind; });
}

bool Draft::has_loop_hints(const Stage& stage) const {
  return has_hint(stage.name(), Hint::Kind::Vectorize) || has_hint(stage.name(), Hint::Kind::Unroll);
}

bool Draft::ends_with_loops(Symbol stage, const std::vector<Symbol>& loops) const {
  // The tree shows nothing of the steps that the suggested point leaves out.
  if (!suggests(condition_)) return false;
  const Path path = tree_.find_block(stage).path;
  return path.size() >= loops.size() &&
         std::ranges::equal(std::span(path).last(loops.size()), loops, {}, &Loop::var);
}

std::vector<Axis> Draft::hinted_axes(const Stage& stage, Hint::Kind kind) const {
  std::vector<Axis> axes = stage.all_axes();
  std::erase_if(axes, [&](const Axis& axis) {
    return std::ranges::none_of(hints, [&](const Hint& hint) {
      return hint.stage == stage.name() && hint.kind == kind && std::ranges::count(hint.axes, axis.name) > 0;
    });
  });
  return axes;
}

Expr Draft::flag(const HoleRole& role, std::string_view name, bool suggested) {
  return equal(hole(role, name, {0, 1}, suggested ? 1 : 0), 1);
}

Expr Draft::hole(const HoleRole& role, std::string_view name, std::vector<int64_t> values,
                 int64_t suggested) {
  values.push_back(suggested);
  std::ranges::sort(values);
  values.erase(std::unique(values.begin(), values.end()), values.end());
  if (values.size() == 1) return suggested;
  const Symbol variable = role.stage.dot(name);
  holes_.push_back(make_hole(variable, values));
  roles_.push_back(role);
  suggested_.emplace_back(variable, suggested);
  return Expr::var(variable);
}

void Draft::require(const Expr& condition) {
  std::vector<Symbol> names;
  for (const auto& [name, value] : suggested_) {
    if (mentions(condition, name)) names.push_back(name);
  }
  if (!names.empty()) constraints_.push_back(make_constraint(condition, names));
}

bool Draft::suggests(const Expr& condition) const {
  return simplify(substitute(condition, suggested_)) == boolean(true);
}

bool Draft::never_holds(const Expr& condition) const {
  const auto is_impossible = [&](const Expr& test) {
    if (test.op() != Op::Eq || test.arg(0).op() != Op::Var || test.arg(1).op() != Op::Const)
      return test == boolean(false);
    const auto hole = std::ranges::find(holes_, test.arg(0).name().str(), &autotune::Parameter::name);
    return hole != holes_.end() && !hole->values.position_of(test.arg(1).value().integer());
  };
  return std::ranges::any_of(conjuncts_of(condition), is_impossible);
}

void Draft::add(Step step, const Expr& when) {
  // Filling no holes tidies the numbers.
  Sketch::Line line{fill_holes(std::move(step), {}), simplify(condition_ && when)};
  if (never_holds(line.when)) return;
  if (suggests(line.when)) apply_step(tree_, fill_holes(line.step, suggested_));
  lines_.push_back(std::move(line));
}

void Draft::only_where(const Expr& condition, const std::function<void()>& add_steps) {
  const Expr around = std::exchange(condition_, simplify(condition_ && condition));
  add_steps();
  condition_ = around;
}

void Draft::note_rule(std::string_view name) {
  if (std::ranges::count(rules, name) == 0) rules.emplace_back(name);
}

bool Draft::try_add(Step step) {
  try {
    add(std::move(step));
    return true;
  } catch (const Error&) {
    return false;
  }
}

Symbol Draft::fresh_tensor_name(const std::string& base) const {
  Symbol name = base;
  for (int number = 2; std::ranges::count(tree_.tensors, name, &Tensor::name) > 0; ++number) {
    name = base + std::to_string(number);
  }
  return name;
}

DerivedSketch Draft::finish() const {
  DerivedSketch result{.sketch = {lines_, autotune::Space(holes_, constraints_)},
                       .estimated_cycles = estimated_cycles,
                       .roles = roles_,
                       .rules = rules};
  for (size_t i = 0; i < holes_.size(); ++i) {
    result.suggested.push_back(
        holes_[i].values.position_of(suggested_[i].second.value().integer()).value_or(0));
  }
  return result;
}

Schedule Draft::suggested_schedule() const {
  Schedule schedule;
  for (const auto& [step, when] : lines_) {
    if (suggests(when)) schedule.push_back(fill_holes(step, suggested_));
  }
  return schedule;
}

std::vector<Symbol> loop_names(const Stage& stage, const std::vector<Axis>& axes) {
  std::vector<Symbol> names;
  names.reserve(axes.size());
  for (const Axis& axis : axes) names.push_back(loop_name(stage, axis));
  return names;
}

Halves split(Draft& draft, Symbol loop, const Expr& factor, const Expr& when) {
  const Halves halves{loop.dot("o"), loop.dot("i")};
  draft.add(step::Split{loop, factor, halves.outer, halves.inner}, when);
  return halves;
}

void store_in_order(Draft& draft, const Stage& stage, const std::vector<Axis>& order) {
  if (vars_of(real_axes(order)) == vars_of(real_axes(stage.axes))) return;
  step::Layout layout{stage.name()};
  for (const Axis& axis : order) layout.order.emplace_back(position_of(stage, axis));
  draft.add(layout);
}

std::vector<int64_t> ladder(int64_t limit) {
  std::vector<int64_t> values{1};
  for (int64_t power = 2; power <= limit; power *= 2) {
    values.push_back(power);
    if (power + (power / 2) <= limit) values.push_back(power + (power / 2));
  }
  return values;
}

std::vector<int64_t> up_to(int64_t limit) {
  std::vector<int64_t> values(limit);
  std::iota(values.begin(), values.end(), 1);
  return values;
}

}  // namespace lw::rules
