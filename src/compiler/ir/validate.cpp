#include <algorithm>

#include "compiler/ir/computation.h"
#include "compiler/ir/hints.h"
#include "compiler/ir/printer.h"
#include "compiler/ir/ranges.h"
#include "compiler/ir/read_error.h"

#include "compiler/ir/reads.h"
#include "compiler/ir/recurrences.h"
#include "compiler/ir/traverse.h"
#include "support/base/error.h"

namespace lw::inline ir {
namespace {

class StageChecker {
 public:
  StageChecker(const Computation& computation, std::span<const Stage> system, const Stage& stage)
      : computation_(computation), system_(system), stage_(stage) {}

  void check() {
    for (const Axis& axis : stage_.all_axes()) declare(axis.var());
    for (const Symbol output : stage_.outputs) {
      if (computation_.tensor(output).strides != computation_.tensor(stage_.name()).strides) {
        fail("{} and {} are computed together, so they need the same strides", stage_.name(), output);
      }
    }
    for (const Expr& value : stage_.values) check_names(value);
    if (stage_.reduction) check_combiner(stage_.reduction->combiner);
    if (points_of(stage_.all_axes()) == 0) return;
    // A tile of any other stage may run past an open size.
    const Ranges ranges =
        stage_.is_recurrence() ? ranges_within_bounds(stage_.all_axes()) : ranges_of(stage_.all_axes());
    for_each_read(stage_.values, ranges, [&](const Read& read) {
      try {
        check_read(read);
      } catch (const Error& error) {
        throw ReadError(read.load, error.what());
      }
    });
  }

 private:
  void declare(const Expr& variable) {
    if (std::ranges::count(variables_, variable.name(), &Expr::name) > 0) {
      fail("{} declares {} twice", stage_.name(), variable.name());
    }
    variables_.push_back(variable);
  }

  void check_names(const Expr& root) const {
    visit(root, [&](const Expr& expr) {
      if (expr.op() == Op::Var && std::ranges::count(variables_, expr) == 0) {
        fail("{} uses {}, which it does not declare", stage_.name(), expr.name());
      }
      if (!expr.is_load()) return;
      const Tensor& tensor = computation_.tensor(expr.name());
      if (tensor(expr.args()) != expr)
        fail("{} reads {} as {}", stage_.name(), tensor.name, name_of(expr.type()));
      const Stage* producer = computation_.producer(tensor.name);
      if (producer != nullptr && producer > &system_.back()) {
        fail("{} reads {} before it is defined", stage_.name(), tensor.name);
      }
    });
  }

  void check_combiner(const Combiner& combiner) {
    const size_t count = stage_.outputs.size();
    if (combiner.accumulated.size() != count || combiner.next.size() != count ||
        combiner.result.size() != count) {
      fail("the combiner of {} must take two tuples of {} and give one", stage_.name(), count);
    }
    for (size_t i = 0; i < count; ++i) {
      if (combiner.initial[i].op() != Op::Const) fail("{} must start from constants", stage_.name());
      if (combiner.result[i].type() != combiner.initial[i].type()) {
        fail("{} starts as {}, but its combiner gives {}", stage_.outputs[i],
             name_of(combiner.initial[i].type()), name_of(combiner.result[i].type()));
      }
      declare(Expr::var(combiner.accumulated[i], combiner.initial[i].type()));
      declare(Expr::var(combiner.next[i], stage_.values[i].type()));
    }
    variables_.erase(variables_.begin(), variables_.end() - static_cast<std::ptrdiff_t>(2 * count));
    for (const Expr& result : combiner.result) {
      if (!loads_in(result).empty()) fail("the combiner of {} may not read tensors", stage_.name());
      check_names(result);
    }
  }

  void check_read(const Read& read) const {
    const Expr& load = read.load;
    const Shape& shape = computation_.tensor(load.name()).shape;
    for (size_t d = 0; d < shape.size(); ++d) {
      const auto is_inside = [&](const Interval& index) { return index.lo >= 0 && index.hi < shape[d]; };
      if (is_inside(read.ranges.of(load.arg(d)))) continue;
      const Interval index = read.values_of(load.arg(d));
      if (is_inside(index) || read.ranges.has_contradiction()) continue;
      if (shape[d] == 0) fail("{} reads {}, which has no elements", stage_.name(), load.name());
      if (!index.is_bounded() || contains(load.arg(d), Op::Load)) {
        fail("{} reads {} at an index that comes from data; write checked({}, {})", stage_.name(),
             load.name(), to_text(load.arg(d)), shape[d]);
      }
      const bool is_exact = std::ranges::all_of(
          Linear::of(load.arg(d)).terms, [](const Linear::Term& term) { return term.atom.op() == Op::Var; });
      fail(
          "{} may read {} out of bounds: {} runs from {} to {}, and the extent is {}{}", stage_.name(),
          load.name(), to_text(load.arg(d)), index.lo, index.hi, shape[d],
          is_exact ? "" : ". That range is an estimate; if it is too wide, clamp the index with min and max");
    }
  }

  const Computation& computation_;
  std::span<const Stage> system_;
  const Stage& stage_;
  std::vector<Expr> variables_;
};

void check_order(std::span<const Stage> system) {
  std::vector<Stage> ordered(system.begin(), system.end());
  order_recurrences(ordered);
  for (size_t i = 0; i < system.size(); ++i) {
    if (ordered[i].shared_axes != system[i].shared_axes ||
        !std::ranges::equal(ordered[i].axes, system[i].axes, {}, &Axis::is_backward, &Axis::is_backward))
      fail("{} reads what may not have been computed yet, in the order that it states", system[i].name());
  }
}

void check_strides(const Tensor& tensor) {
  if (tensor.strides.size() != tensor.shape.size()) {
    fail("{} has {} dimensions and {} strides", tensor.name, tensor.shape.size(), tensor.strides.size());
  }
  std::vector<std::pair<int64_t, int64_t>> steps;
  for (size_t d = 0; d < tensor.shape.size(); ++d) {
    if (tensor.strides[d] < 0 || tensor.strides[d] > kMaxElements / std::max<int64_t>(tensor.shape[d], 1)) {
      fail("the strides of {} are negative or span more than 2^40 elements", tensor.name);
    }
    if (tensor.shape[d] > 1) steps.emplace_back(tensor.strides[d], tensor.shape[d]);
  }
  if (tensor.role != Role::Output || element_count(tensor.shape) == 0) return;
  std::ranges::sort(steps);
  int64_t spanned = 1;
  for (const auto& [stride, extent] : steps) {
    if (stride < spanned) fail("the strides of the output {} make its elements overlap", tensor.name);
    spanned += stride * (extent - 1);
  }
}

}  // namespace

void validate(const Computation& computation) {
  for (const Tensor& tensor : computation.tensors) check_strides(tensor);
  for (const std::span<const Stage> system : systems_of(computation.stages)) {
    for (const Stage& stage : system) StageChecker(computation, system, stage).check();
    if (system.front().is_recurrence()) check_order(system);
  }
  const std::span hints(computation.hints);
  for (size_t i = 0; i < hints.size(); ++i) check_hint(computation, hints.first(i), hints[i]);
  if (std::ranges::count(computation.tensors, Role::Output, &Tensor::role) == 0) fail("there is no output");
}

}  // namespace lw::inline ir
