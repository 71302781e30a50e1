#include <algorithm>
#include <unordered_set>

#include "compiler/ir/computation.h"
#include "compiler/ir/hints.h"
#include "compiler/ir/printer.h"
#include "compiler/ir/ranges.h"
#include "compiler/ir/read_error.h"
#include "compiler/ir/simplify.h"
#include "compiler/ir/traverse.h"
#include "support/base/error.h"

namespace lw::inline ir {
namespace {

class StageChecker {
 public:
  StageChecker(const Computation& computation, const Stage& stage)
      : computation_(computation), stage_(stage) {}

  void check() {
    Ranges ranges;
    bool runs = true;
    for (const Axis& axis : stage_.all_axes()) {
      declare(Expr::var(axis.name));
      ranges.set(axis.name, {0, std::max<int64_t>(axis.extent, 1) - 1});
      runs = runs && axis.extent > 0;
    }
    for (const Symbol output : stage_.outputs) {
      if (computation_.tensor(output).strides != computation_.tensor(stage_.name()).strides) {
        fail("{} and {} are computed together, so they need the same strides", stage_.name(), output);
      }
    }
    for (const Expr& value : stage_.values) check_names(value);
    if (stage_.reduction) check_combiner(stage_.reduction->combiner);
    if (!runs) return;
    std::unordered_set<const void*> seen;
    for (const Expr& value : stage_.values) check_reads(value, ranges, seen);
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
      if (producer != nullptr && (producer > &stage_ || (producer == &stage_ && stage_.reduction))) {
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

  void check_reads(const Expr& expr, const Ranges& ranges, std::unordered_set<const void*>& seen) const {
    if (expr.args().empty() || !seen.insert(expr.id()).second) return;
    if (expr.op() != Op::Select) {
      try {
        if (expr.is_load()) check_read(expr, ranges);
      } catch (const Error& error) {
        throw ReadError(expr, error.what());
      }
      for (const Expr& arg : expr.args()) check_reads(arg, ranges, seen);
      return;
    }
    check_reads(expr.arg(0), ranges, seen);
    const Expr condition = simplify(expr.arg(0), ranges);
    for (const bool taken : {true, false}) {
      if (condition == boolean(!taken)) continue;
      Ranges narrowed = ranges;
      std::unordered_set<const void*> seen_here;
      // As written and as simplified, since an index may match either form.
      const bool learnt_as_written = narrowed.assume(expr.arg(0), taken);
      const bool learnt = narrowed.assume(condition, taken) || learnt_as_written;
      if (!narrowed.is_unreachable())
        check_reads(expr.arg(taken ? 1 : 2), narrowed, learnt ? seen_here : seen);
    }
  }

  void check_read(const Expr& load, const Ranges& ranges) const {
    const Shape& shape = computation_.tensor(load.name()).shape;
    for (size_t d = 0; d < shape.size(); ++d) {
      // Each form may match a fact that the other does not.
      const Interval index = intersection(ranges.of(load.arg(d)), ranges.of(simplify(load.arg(d), ranges)));
      if (index.lo >= 0 && index.hi < shape[d]) continue;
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
    if (computation_.producer(load.name()) == &stage_) check_reads_earlier_point(load, ranges);
  }

  void check_reads_earlier_point(const Expr& load, const Ranges& ranges) const {
    for (size_t d = 0; d < stage_.axes.size(); ++d) {
      const Interval ahead = ranges.of(simplify(load.arg(d) - stage_.axes[d].var(), ranges));
      if (ahead.hi < 0) return;
      if (ahead.hi > 0) break;
    }
    fail("{} reads {}, which may not have been computed yet", stage_.name(), to_text(load));
  }

  const Computation& computation_;
  const Stage& stage_;
  std::vector<Expr> variables_;
};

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
  for (const Stage& stage : computation.stages) StageChecker(computation, stage).check();
  const std::span hints(computation.hints);
  for (size_t i = 0; i < hints.size(); ++i) check_hint(computation, hints.first(i), hints[i]);
  if (std::ranges::count(computation.tensors, Role::Output, &Tensor::role) == 0) fail("there is no output");
}

}  // namespace lw::inline ir
