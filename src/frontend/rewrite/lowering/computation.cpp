#include "compiler/ir/simplify.h"
#include "frontend/rewrite/lowering/lowered_term.h"
#include "support/base/error.h"

namespace lw::rise {
namespace {

constexpr int64_t kMostOperations = 100'000;

Trace merged_trace(const Term& term) {
  Trace result = trace(term);
  merge_axes(result);
  return result;
}

[[noreturn]] void refuse_hole(Symbol hole) {
  fail(
      "the hole {} must only size loops, but the shape of a stored array or the place of an element depends "
      "on it",
      hole);
}

int64_t extent_of(const Size& length, const SizeValues& sizes) {
  const Size value = length.with(sizes);
  if (!value.is_constant()) refuse_hole(*value.names().begin());
  const std::optional<int64_t> extent = value.as_integer();
  if (!extent || *extent < 1)
    fail(
        "the size {} must be a whole number from 1 up, but is {}: a split may leave a remainder only in the "
        "loops of maps and reductions, not around a recurrence or in a first value",
        length.text(), value.text());
  return *extent;
}

class StageMaker {
 public:
  StageMaker(const Trace& trace, const TracedStage& traced, const StageNames& names,
             const Declarations& declarations)
      : indices_(trace.indices), traced_(traced), names_(names), declarations_(declarations) {}

  void add_to(Computation& computation) {
    Stage stage{.axes = axes_of(traced_.axes)};
    const std::vector<Axis> over = axes_of(traced_.over);
    for (const Symbol output : traced_.outputs) stage.outputs.push_back(names_[output]);
    for (const Expr& value : traced_.values) stage.values.push_back(concrete(value));
    if (!over.empty()) stage.reduction = {over, Combiner::of(traced_.combine, stage.values.front().type())};
    if (!traced_.epilogue) return computation.add_stage(stage, traced_.role);

    const Tensor total = computation.add_reduction(names_.total_of(traced_), stage.axes, traced_.combine,
                                                   over, stage.values.front());
    const Expr result =
        substitute(concrete(*traced_.epilogue), {{TracedStage::total(), total(vars_of(stage.axes))}});
    computation.add_map(stage.name(), stage.axes, result, traced_.role);
  }

 private:
  std::vector<Axis> axes_of(const std::vector<Expr>& variables) {
    std::vector<Axis> axes;
    for (const Expr& variable : variables) {
      const Axis& axis =
          axes.emplace_back(Axis{names_.axis(traced_, variable),
                                 extent_of(indices_.length(variable).value_or(0), declarations_.sizes)});
      renamed_.emplace_back(variable.name(), axis.var());
      ranges_.set(axis.name, {0, axis.extent - 1});
    }
    return axes;
  }

  [[nodiscard]] Expr concrete(const Expr& traced) const {
    if (traced.tree_size() > kMostOperations)
      fail("a stage has more operations than the limit of {}; use toMem", kMostOperations);
    const Expr named =
        rewrite(substitute(indices_.concrete(traced, declarations_.sizes), renamed_), [&](const Expr& part) {
          return part.is_load() ? Expr::load(names_[part.name()], part.type(), part.args()) : part;
        });
    for (const Declarations::Hole& hole : declarations_.holes) {
      if (mentions(named, hole.name)) refuse_hole(hole.name);
    }
    // The simplifier turns a remainder into a difference, which the check of bounds cannot follow.
    return contains(named, Op::Mod) ? named : simplify(named, ranges_);
  }

  const Indices& indices_;
  const TracedStage& traced_;
  const StageNames& names_;
  const Declarations& declarations_;
  Substitution renamed_;
  Ranges ranges_;
};

}  // namespace

LoweredTerm::LoweredTerm(const Term& term, const Declarations& declarations)
    : declarations_(declarations), trace_(merged_trace(term)), names_(trace_, declarations) {}

Computation LoweredTerm::computation() const {
  Computation computation;
  for (const auto& [name, type, role] : declarations_.inputs) {
    Shape shape;
    for (const Size& length : type.lengths()) shape.push_back(extent_of(length, declarations_.sizes));
    computation.add_input(name, declarations_.number, shape, role);
  }
  for (const TracedStage& stage : trace_.stages)
    StageMaker(trace_, stage, names_, declarations_).add_to(computation);
  validate(computation);
  return computation;
}

}  // namespace lw::rise
