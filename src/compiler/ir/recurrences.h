#pragma once

#include <span>
#include "compiler/ir/computation.h"

namespace lw::inline ir {

/// Finds the order in which consecutive stages that read themselves or one another can run, and records it in
/// `Axis::is_backward`, `Stage::is_in_system` and `Stage::shared_axes`. Throws ReadError if there is none.
///
/// Axes are matched by position, and taken outermost first. Each runs in the direction that its reads ask
/// for. Stages take turns along as few axes as will do, which is Allen and Kennedy's loop distribution:
///
///   S[t, j] = sum(k) W[j, k] * H[t - 1, k]  =>  for t:
///   H[t, j] = tanh(S[t, j])                       for j, k: S[t, j] += ...
///                                                 for j: H[t, j] = ...
void order_recurrences(std::span<Stage> stages);

/// Cuts stages into the runs that take turns along more than `depth` axes. Any other stage is a run of one.
std::vector<std::span<const Stage>> systems_of(std::span<const Stage> stages, size_t depth = 0);

/// The axis along which the stages of such a system take turns at that depth, as long as its longest.
struct SharedAxis {
  size_t position;
  Axis axis;
};
SharedAxis shared_axis_of(std::span<const Stage> system, size_t depth);

/// How far along an axis a loop is at a point. Given the loop's count, it gives the point back.
inline Expr count_along(const Axis& axis, const Expr& index) {
  return axis.is_backward ? axis.extent - 1 - index : index;
}

}  // namespace lw::inline ir
