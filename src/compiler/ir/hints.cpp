#include "compiler/ir/hints.h"

#include <algorithm>

#include "support/base/error.h"

namespace lw::inline ir {
namespace {

using Kind = Hint::Kind;

bool is_about_loops(Kind kind) { return kind == Kind::Vectorize || kind == Kind::Unroll; }

void check_kind(const Computation& computation, const Stage& stage, Kind kind) {
  if (is_about_loops(kind) && stage.is_recurrence()) {
    fail("{} is a recurrence, whose loops take no hints: write a schedule for it", stage.name());
  }
  if (kind != Kind::Inline) return;
  if (stage.is_recurrence()) fail("{} is a recurrence, so it cannot be inlined", stage.name());
  for (const Symbol output : stage.outputs) {
    if (computation.tensor(output).role == Role::Output)
      fail("{} is an output, so it cannot be inlined", output);
  }
}

/// An inlined reduction keeps its loops, but an inlined map has none.
bool rules_out_inlining(const Stage& stage, Kind kind) {
  return kind == Kind::Root || (is_about_loops(kind) && !stage.reduction);
}

void check_agreement(const Stage& stage, const Hint& earlier, const Hint& hint) {
  const bool shares_axis = std::ranges::find_first_of(hint.axes, earlier.axes) != hint.axes.end();
  if (earlier.kind == hint.kind) {
    if (shares_axis || !is_about_loops(hint.kind)) fail("this repeats '{}'", to_text(earlier));
    if (hint.kind == Kind::Vectorize && !hint.axes.empty()) {
      fail("{} can have only one vector axis, and that is {}", stage.name(), earlier.axes.front());
    }
  } else if (shares_axis || (earlier.kind == Kind::Inline && rules_out_inlining(stage, hint.kind)) ||
             (hint.kind == Kind::Inline && rules_out_inlining(stage, earlier.kind))) {
    fail("this contradicts '{}': remove one of them", to_text(earlier));
  }
}

void check_axes(const Stage& stage, const Hint& hint) {
  std::vector<Symbol> names;
  for (const Axis& axis : stage.all_axes()) names.push_back(axis.name);
  for (const Symbol axis : hint.axes) {
    if (names.empty()) fail("{} has no axes", stage.name());
    if (std::ranges::count(names, axis) == 0) {
      fail("{} has no axis {}: choose from {}", stage.name(), axis, fmt::join(names, ", "));
    }
    if (std::ranges::count(hint.axes, axis) > 1) fail("{} is named twice", axis);
  }
  if (hint.kind != Kind::Vectorize || hint.axes.empty()) return;
  const Symbol along = hint.axes.front();
  if (hint.axes.size() > 1) fail("{} can have only one vector axis, and that is {}", stage.name(), along);
  if (stage.reduction && !stage.reduction->combiner.builtin() &&
      std::ranges::count(stage.reduction->axes, along, &Axis::name) > 0) {
    fail(
        "the combiner of {} takes its values in order, so vectors cannot run along {}: choose a spatial axis",
        stage.name(), along);
  }
}

double unrolled_copies(const Stage& stage, const Hint& hint) {
  double copies = 1;
  for (const Axis& axis : stage.all_axes()) {
    if (hint.kind == Kind::Unroll && std::ranges::count(hint.axes, axis.name) > 0)
      copies *= static_cast<double>(axis.extent);
  }
  return copies;
}

}  // namespace

std::string to_text(const Hint& hint) {
  return fmt::format("hint {} {}{}{}", hint.stage, kHintWords.at(static_cast<size_t>(hint.kind)),
                     hint.axes.empty() ? "" : " ", fmt::join(hint.axes, ", "));
}

void check_hint(const Computation& computation, std::span<const Hint> earlier, const Hint& hint) {
  const Stage* stage = computation.producer(hint.stage);
  if (stage == nullptr || stage->name() != hint.stage) fail("there is no stage {} to hint at", hint.stage);
  check_kind(computation, *stage, hint.kind);
  check_axes(*stage, hint);
  double copies = unrolled_copies(*stage, hint);
  for (const Hint& other : earlier) {
    if (other.stage != hint.stage) continue;
    check_agreement(*stage, other, hint);
    copies *= unrolled_copies(*stage, other);
  }
  if (copies > kMaxUnrolledCopies) {
    fail("unrolling would make {:.0f} copies of {}, and the limit is {}", copies, hint.stage,
         kMaxUnrolledCopies);
  }
}

}  // namespace lw::inline ir
