#include "frontend/rewrite/lowering/stage_builder.h"

#include <algorithm>
#include <ranges>
#include <unordered_map>
#include <utility>

#include "compiler/ir/choose.h"
#include "compiler/ir/simplify.h"
#include "support/base/error.h"

namespace lw::rise {
namespace {

constexpr size_t kMostStages = 1000;

bool holds(const Expr& whole, const Expr& wanted) {
  bool found = false;
  visit(whole, [&](const Expr& part) { found = found || part == wanted; });
  return found;
}

void add_operands(const Expr& expr, Op op, std::vector<Expr>& operands) {
  constexpr size_t kMostOperands = 1000;
  if (expr.op() != op || operands.size() > kMostOperands) return operands.push_back(expr);
  for (const Expr& side : expr.args()) add_operands(side, op, operands);
}

Expr table_element(std::span<const Expr> axes, std::span<const Size> shape, std::span<const double> values,
                   DType type) {
  if (axes.empty()) return constant(type, values.front());
  const size_t stride = values.size() / shape.front().as_integer().value_or(1);
  std::vector<Expr> rows;
  for (size_t start = 0; start < values.size(); start += stride)
    rows.push_back(table_element(axes.subspan(1), shape.subspan(1), values.subspan(start, stride), type));
  return choose(axes.front(), rows);
}

}  // namespace

std::vector<Expr*> TracedStage::expressions() {
  std::vector<Expr*> all;
  all.reserve(values.size() + 1);
  for (Expr& value : values) all.push_back(&value);
  if (epilogue) all.push_back(&*epilogue);
  return all;
}

Symbol StageBuilder::new_name() {
  if (trace_.stages.size() >= kMostStages) fail("the term has more stages than the limit of {}", kMostStages);
  return fmt::format("%stage{}", names_made_++);
}

const TracedStage* StageBuilder::producer(Symbol tensor) const {
  const auto found = std::ranges::find_if(
      trace_.stages, [&](const TracedStage& stage) { return std::ranges::count(stage.outputs, tensor) > 0; });
  return found == trace_.stages.end() ? nullptr : &*found;
}

bool StageBuilder::depends_on(const Expr& expr, Symbol tensor) const {
  std::set<Symbol> tainted{tensor};
  const auto reads_tainted = [&](const Expr& value) {
    return std::ranges::any_of(loads_in(value),
                               [&](const Expr& load) { return tainted.contains(load.name()); });
  };
  for (const TracedStage& stage : trace_.stages) {
    if (std::ranges::any_of(stage.values, reads_tainted) ||
        (stage.epilogue && reads_tainted(*stage.epilogue)))
      tainted.insert(stage.outputs.begin(), stage.outputs.end());
  }
  return reads_tainted(expr);
}

void StageBuilder::enter_loop(const Expr& index, const Size& length, Primitive primitive) {
  open_loops_.push_back({index, length, primitive, loops_made_++});
}

std::vector<Expr> StageBuilder::capture(TracedStage& stage, size_t mark) {
  std::vector<Expr> outer;
  std::unordered_map<Expr, Expr> done;
  const auto replace = [&](const auto& self, const Expr& part) -> Expr {
    if (const auto found = done.find(part); found != done.end()) return found->second;
    if (const std::optional<Size> length = indices().length(part, mark)) {
      outer.push_back(part);
      const auto axis =
          stage.axes.insert(stage.axes.begin() + (std::ssize(outer) - 1), indices().fresh(*length));
      return done.emplace(part, *axis).first->second;
    }
    std::vector<Expr> args = part.args();
    for (Expr& arg : args) arg = self(self, arg);
    return done.emplace(part, part.with(std::move(args))).first->second;
  };
  for (Expr* expr : stage.expressions()) *expr = replace(replace, *expr);
  stage.captured = outer.size();
  for (const TracedLoop& loop : open_loops_) {
    const auto varies = [&](const Expr& index) {
      return holds(index, loop.index) || holds(loop.index, index);
    };
    if (loop.index != 0 && std::ranges::any_of(outer, varies)) stage.inside = loop.id;
  }
  return outer;
}

Expr StageBuilder::absorb(TracedStage& stage, const Expr& load) {
  const TracedStage& inner = *producer(load.name());
  Substitution outer;
  for (size_t d = 0; d < inner.axes.size(); ++d) outer.emplace_back(inner.axes[d].name(), load.arg(d));
  stage.over.insert(stage.over.end(), inner.over.begin(), inner.over.end());
  stage.loops.insert(stage.loops.end(), inner.loops.begin(), inner.loops.end());
  stage.combine = inner.combine;
  return indices().substitute(inner.values.front(), outer);
}

bool StageBuilder::may_absorb(const Expr& load, size_t mark) {
  // The variables of an earlier sum would pass for those of loops around the stage.
  return bare_reductions_.contains(load) && !indices().length(producer(load.name())->over.front(), mark);
}

void StageBuilder::absorb_only_reduction(TracedStage& stage, size_t mark) {
  const Expr value = stage.values.front();
  std::vector<Expr> sums = loads_in(value);
  std::erase_if(sums, [&](const Expr& load) { return !may_absorb(load, mark); });
  if (sums.size() != 1) return;
  // Otherwise it would be computed again for each point of an axis.
  const auto is_spanned = [&](const Expr& axis) {
    return indices().length(axis) == 1 || holds(sums.front(), axis);
  };
  if (!std::ranges::all_of(stage.axes, is_spanned)) return;
  stage.values = {absorb(stage, sums.front())};
  if (value == sums.front()) return;
  const Expr total = Expr::var(TracedStage::total(), sums.front().type());
  stage.epilogue = rewrite(value, [&](const Expr& part) { return part == sums.front() ? total : part; });
}

Symbolic StageBuilder::store(const Type& type, const std::function<Symbolic()>& evaluate, Role role) {
  std::vector<Symbol> names;
  std::vector<std::vector<Expr>> outer;
  for (const Leaf& leaf : leaves_of(type)) {
    const size_t mark = indices().mark();
    TracedStage stage{.outputs = {new_name()}, .role = role};
    for (const Size& length : leaf.lengths) stage.axes.push_back(indices().fresh(length));
    std::vector<TracedLoop> around = std::exchange(open_loops_, {});
    stage.values = {evaluate().follow(leaf.path(stage.axes))};
    stage.loops = std::exchange(open_loops_, std::move(around));
    absorb_only_reduction(stage, mark);
    outer.push_back(capture(stage, mark));
    names.push_back(stage.outputs.front());
    trace_.stages.push_back(std::move(stage));
  }
  return in_tensors(type, std::move(names), std::move(outer));
}

void StageBuilder::pin_latest(const Type& type) {
  for (TracedStage& stage : std::span(trace_.stages).last(leaves_of(type).size())) stage.is_pinned = true;
}

Symbolic StageBuilder::table(const Label& table) {
  const DType number = leaves_of(table.type).front().dtype();
  if (table.sizes.empty()) return constant(number, table.values.front());
  return store(table.type, [&] {
    return Symbolic::lazily(table.type, [&](const Symbolic::Path& axes) {
      return table_element(axes, table.sizes, table.values, number);
    });
  });
}

std::optional<Expr> StageBuilder::reduction(const Fold& fold, const Symbolic::Path& path) {
  const size_t mark = indices().mark();
  const Symbol so_far = new_name();
  const std::vector<Leaf> leaves = leaves_of(fold.type);
  const Symbolic accumulator = Symbolic::lazily(fold.type, [so_far, leaves](const Symbolic::Path& place) {
    const auto leaf =
        std::ranges::find_if(leaves, [&](const Leaf& each) { return each.indices(place).has_value(); });
    return Expr::load(so_far, leaf->dtype(), place);
  });
  TracedStage stage{.outputs = {new_name()}, .over = {indices().fresh(fold.length)}};
  const auto outside = std::ssize(open_loops_);
  enter_loop(stage.over.front(), fold.length, fold.primitive);
  const Expr next = fold.step(accumulator, stage.over.front()).follow(path);
  stage.loops.assign(open_loops_.begin() + outside, open_loops_.end());
  open_loops_.erase(open_loops_.begin() + outside, open_loops_.end());

  const Op op = stage.combine = next.op();
  if (op != Op::Add && op != Op::Mul && op != Op::Min && op != Op::Max) return std::nullopt;
  std::vector<Expr> terms;
  add_operands(next, op, terms);
  if (std::erase(terms, accumulator.follow(path)) != 1) return std::nullopt;
  Expr value = terms.front();
  for (const Expr& term : terms | std::views::drop(1)) value = Expr::make(op, {value, term});
  if (depends_on(value, so_far)) return std::nullopt;
  const bool continues = may_absorb(value, mark) && producer(value.name())->combine == op;
  stage.values = {continues ? absorb(stage, value) : value};

  const Expr total = Expr::load(stage.outputs.front(), value.type(), capture(stage, mark));
  bare_reductions_.insert(total);
  trace_.stages.push_back(std::move(stage));
  const Expr first = fold.first.follow(path);
  const bool is_neutral = simplify(first) == Combiner::of(op, value.type()).initial.front();
  return is_neutral ? total : Expr::make(op, {first, total});
}

Symbolic StageBuilder::recurrence(const Fold& fold) {
  const size_t mark = indices().mark();
  const std::vector<Leaf> leaves = leaves_of(fold.type);
  TracedStage stage{.axes = {indices().fresh(fold.length + 1)}, .is_recurrence = true};
  for (const Size& length : leaves.front().lengths) stage.axes.push_back(indices().fresh(length));
  for (const Leaf& leaf : leaves) {
    if (leaf.lengths != leaves.front().lengths)
      fail("the arrays in the accumulator {} must have one shape, unless each is only added to",
           fold.type.text());
    stage.outputs.push_back(new_name());
  }
  const Expr& time = stage.axes.front();
  const Symbolic before = in_tensors(fold.type, stage.outputs, {leaves.size(), {time - 1}});
  std::vector<TracedLoop> around = std::exchange(open_loops_, {});
  const Symbolic next = fold.step(before, maximum(time - 1, 0));
  for (const Leaf& leaf : leaves) {
    const Symbolic::Path path = leaf.path(std::span(stage.axes).subspan(1));
    stage.values.push_back(select(time < 1, fold.first.follow(path), next.follow(path)));
  }
  open_loops_ = std::move(around);

  std::vector<Expr> outer = capture(stage, mark);
  stage.inside.reset();
  for (Expr& value : stage.values) {
    value = rewrite(value, [&](const Expr& part) {
      if (!part.is_load() || std::ranges::count(stage.outputs, part.name()) == 0) return part;
      std::vector<Expr> place(stage.axes.begin(), stage.axes.begin() + std::ssize(outer));
      place.insert(place.end(), part.args().begin(), part.args().end());
      return Expr::load(part.name(), part.type(), std::move(place));
    });
  }
  trace_.stages.push_back(stage);
  outer.push_back(fold.length.expr());
  return in_tensors(fold.type, stage.outputs, {leaves.size(), outer});
}

Trace StageBuilder::finish() && {
  std::set<Symbol> needed;
  std::set<Symbol> later;
  std::vector<TracedStage> live;
  for (TracedStage& stage : std::views::reverse(trace_.stages)) {
    const auto is_needed = [&](Symbol name) { return needed.contains(name); };
    if (stage.role != Role::Output && std::ranges::none_of(stage.outputs, is_needed)) continue;
    for (const Expr* expr : stage.expressions()) {
      for (const Expr& load : loads_in(*expr)) {
        if (later.contains(load.name()))
          fail(
              "a fold's accumulator may feed an inner fold or a toMem only if it is just added to, "
              "multiplied, "
              "or taken the min or max of");
        needed.insert(load.name());
      }
    }
    later.insert(stage.outputs.begin(), stage.outputs.end());
    live.push_back(std::move(stage));
  }
  std::ranges::reverse(live);
  trace_.stages = std::move(live);
  return std::move(trace_);
}

}  // namespace lw::rise
