#include "session/model/shape_range.h"
#include <algorithm>
#include <ranges>
#include <set>
#include "compiler/ir/linear.h"
#include "compiler/ir/simplify.h"
#include "compiler/ir/traverse.h"
#include "support/base/error.h"

namespace lw::model {
namespace {

using Assumptions = std::vector<graph::Assumption>;

/// Beyond this many values from the example, conditions are left for each run to test.
constexpr int64_t kMostValuesTried = 1 << 13;
/// Networks that halve an image several times need its sizes to be multiples of a power of two.
constexpr int64_t kLargestStep = 256;

std::set<size_t> slots_in(const Expr& formula) {
  std::set<size_t> slots;
  visit(formula, [&](const Expr& expr) {
    if (expr.op() == Op::Size) slots.insert(slot_of(expr));
  });
  return slots;
}

/// The values, `step` apart and with the example among them, for which some conditions on one slot hold.
class Solutions {
 public:
  Solutions(const Expr& size, int64_t example, const Assumptions& assumptions)
      : all_(Ranges().of(size)), example_(example), slots_(slot_of(size) + 1) {
    for (const graph::Assumption& assumption : assumptions) {
      if (slots_in(assumption.condition) == std::set{slot_of(size)}) own_.push_back(&assumption);
    }
  }

  /// The first assumption that fails for a value; null if none does.
  const graph::Assumption* objection_to(int64_t value) {
    slots_.back() = value;
    const auto found = std::ranges::find_if(
        own_, [&](const graph::Assumption* each) { return value_at(each->condition, slots_) == 0; });
    return found == own_.end() ? nullptr : *found;
  }

  /// Whether there is one near the example, even if it lies at no regular step from it.
  bool has_other() {
    for (int64_t value = std::max(all_.lo, example_ - kLargestStep);
         value <= std::min(all_.hi, example_ + kLargestStep); ++value) {
      // A size of 1 is allowed wherever it can be broadcast.
      if (value != example_ && value > 1 && objection_to(value) == nullptr) return true;
    }
    return false;
  }

  Interval run(int64_t step) {
    if (own_.empty()) return all_;
    const auto end = [&](int64_t direction, int64_t limit) {
      int64_t value = example_;
      for (int64_t tried = 0;
           (limit - value) * direction >= step && objection_to(value + (direction * step)) == nullptr;
           ++tried) {
        if (tried == kMostValuesTried) return value + ((limit - value) / step * step);
        value += direction * step;
      }
      return value;
    };
    return {end(-1, all_.lo), end(1, all_.hi)};
  }

 private:
  Interval all_;
  int64_t example_;
  Shape slots_;
  std::vector<const graph::Assumption*> own_;
};

}  // namespace

ShapeRange::ShapeRange(const ShapeKey& key) : example_(key), formulas_(sizes_of(key.numbers)) {}

void ShapeRange::open(const std::vector<size_t>& positions, const Opening& opening) {
  if (opening.least == opening.most) return;
  if (slot_count_ == kMaxOpenSizes) fail("at most {} sizes can be open", kMaxOpenSizes);
  const Expr size = open_size(slot_count_, opening.least, opening.most, opening.typical);
  for (const size_t position : positions) formulas_[position] = size;
  slots_.emplace(slot_count_++, Slot{size, positions.front(), 1, opening.certainty, opening.name});
}

ShapeRange ShapeRange::around(const Shape& slots) const {
  ShapeRange moved = *this;
  moved.example_.numbers = shape_at(formulas_, slots);
  moved.may_fix_declared_ = true;
  return moved;
}

Shape ShapeRange::example_slots() const {
  Shape values(slots_.empty() ? 0 : slot_count_);
  for (const auto& [number, slot] : slots_) values[number] = example_.numbers[slot.position] / slot.scale;
  return values;
}

bool ShapeRange::is_worth_having() const {
  return std::ranges::any_of(std::views::values(slots_),
                             [](const Slot& slot) { return slot.certainty != Certainty::MayChange; });
}

std::optional<Shape> ShapeRange::slots_for(const ShapeKey& key) const {
  if (!key.is_like(example_)) return std::nullopt;
  Shape values(slot_count_);
  for (const auto& [number, slot] : slots_) {
    values[number] = key.numbers[slot.position] / slot.scale;
    if (values[number] < slot.size.arg(1).value().integer() ||
        values[number] > slot.size.arg(2).value().integer())
      return std::nullopt;
  }
  const auto holds = [&](const Expr& condition) { return value_at(condition, values) != 0; };
  if (shape_at(formulas_, values) != key.numbers || !std::ranges::all_of(conditions_, holds))
    return std::nullopt;
  return values;
}

void ShapeRange::replace(const Expr& size, const Expr& formula, Assumptions& assumptions) {
  const auto update = [&](Expr& root) {
    root = simplify(rewrite(root, [&](const Expr& expr) { return expr == size ? formula : expr; }));
  };
  std::ranges::for_each(formulas_, update);
  std::ranges::for_each(assumptions, update, &graph::Assumption::condition);
}

/// From `a + b == c`, the size `c` need not have a slot.
bool ShapeRange::eliminate(const Expr& condition, Assumptions& assumptions) {
  if (condition.op() != Op::Eq || condition.arg(0).type() != DType::I64) return false;
  const Linear difference = Linear::of(condition.arg(0) - condition.arg(1));
  const auto is_size = [](const Linear::Term& term) { return term.atom.op() == Op::Size; };
  if (difference.terms.size() < 2 || !std::ranges::all_of(difference.terms, is_size)) return false;

  std::optional<Linear::Term> chosen;
  const auto rank = [&](const Linear::Term& term) {
    return std::pair(slots_.at(slot_of(term.atom)).certainty != Certainty::Declared, slot_of(term.atom));
  };
  for (const Linear::Term& term : difference.terms) {
    const auto is_on_its_side = [&](const Linear::Term& other) {
      return (other.scale > 0) == (term.scale > 0);
    };
    if (std::abs(term.scale) == 1 && std::ranges::count_if(difference.terms, is_on_its_side) == 1 &&
        (!chosen || rank(*chosen) < rank(term)))
      chosen = term;
  }
  if (!chosen) return false;

  const Slot gone = slots_.extract(slot_of(chosen->atom)).mapped();
  const Linear rest = Linear().add(difference, -chosen->scale).add_term(chosen->atom, 1);
  const auto changes = [&](const Linear::Term& term) {
    return slots_.at(slot_of(term.atom)).certainty != Certainty::MayChange;
  };
  if (gone.certainty != Certainty::MayChange && std::ranges::none_of(rest.terms, changes))
    slots_.at(slot_of(rest.terms.front().atom)).certainty = Certainty::Changes;
  replace(gone.size, rest.expr(), assumptions);
  return true;
}

/// From `n <= 512` or `n % 32 == 0`, the size has fewer values.
bool ShapeRange::restrict(Slot& slot, Assumptions& assumptions) {
  const Expr size = slot.size;
  const int64_t example = example_.numbers[slot.position] / slot.scale;
  Solutions solutions(size, example, assumptions);
  Interval values = solutions.run(1);
  if (values == Ranges().of(size)) return false;

  const auto is_narrow = [](Interval run) { return run.hi - run.lo < std::max<int64_t>(run.lo, 2); };
  int64_t step = 1;
  for (int64_t longer = 2; is_narrow(values) && longer <= kLargestStep && example % longer == 0;
       longer *= 2) {
    if (const Interval run = solutions.run(longer); !is_narrow(run))
      std::tie(values, step) = std::pair(run, longer);
  }
  if (values.is_point() && slot.certainty != Certainty::MayChange && solutions.has_other()) return false;
  if (slot.certainty == Certainty::Declared && values.is_point() && !may_fix_declared_) {
    const graph::Assumption* objection =
        solutions.objection_to(example + (example < Ranges().of(size).hi ? 1 : -1));
    fail("{} node {:?} needs {} to be one fixed size, so that cannot have a range", objection->origin.op,
         objection->origin.name, slot.name);
  }
  // Every declared size that the model allows must be served, and conditions may allow some between the
  // steps.
  if (slot.certainty == Certainty::Declared && !values.is_point() && (step > 1 || is_narrow(values)))
    return false;

  if (values.is_point() || (is_narrow(values) && slot.certainty == Certainty::MayChange)) {
    replace(size, example, assumptions);
    slots_.erase(slot_of(size));
    return true;
  }
  slot.size =
      open_size(slot_of(size), values.lo / step, values.hi / step, size.arg(3).value().integer() / step);
  slot.scale *= step;
  replace(size, slot.size * step, assumptions);
  return true;
}

bool ShapeRange::narrow(const Assumptions& given) {
  Assumptions assumptions = given;
  bool has_changed = false;
  for (size_t i = 0; i < assumptions.size(); ++i)
    has_changed = eliminate(Expr(assumptions[i].condition), assumptions) || has_changed;
  for (size_t number = 0; number < slot_count_; ++number) {
    if (const auto slot = slots_.find(number); slot != slots_.end())
      has_changed = restrict(slot->second, assumptions) || has_changed;
  }
  return has_changed;
}

void ShapeRange::require(const Assumptions& assumptions) {
  for (const graph::Assumption& assumption : assumptions) conditions_.push_back(assumption.condition);
}

}  // namespace lw::model
