#pragma once

#include <vector>

#include "compiler/cycles/device_model.h"
#include "compiler/rules/draft.h"

// What the rules for a GPU share.

namespace lw::rules {

inline constexpr int64_t kVectorElements = kGpuVectorBytes / sizeof(float);
/// One thread unrolls a reduction of so few steps, such as a 5 by 5 window, and all their loads overlap.
inline constexpr double kFewSteps = 32;

/// Whether a stage is a reduction whose steps may be grouped anyhow. In f16, that would change the result too
/// much.
bool may_regroup(const Stage& stage);

/// A stage's axes in the order in which its results lie.
std::vector<Axis> axes_as_stored(const Draft& draft, const Stage& stage);

/// Adds a reorder that gives the stage's loops the order of these lists.
void order_loops(Draft& draft, const Stage& stage, std::initializer_list<std::vector<Axis>> lists);

/// Joins the directly nested loops over some axes into `stage.name`. A single loop keeps its own name.
Symbol fuse_axes(Draft& draft, const Stage& stage, const std::vector<Axis>& axes, std::string_view name);

/// `least`, twice that, and so on, up to `most`.
std::vector<int64_t> doublings(int64_t least, int64_t most);

/// The least power of two that is at least `count`, within the limits.
int64_t power_of_two_for(double count, int64_t least, int64_t most);

/// Whether a stage's largest operand has consecutive elements along an axis.
bool reads_along(const Draft& draft, const Stage& stage, const Axis& axis);

/// The work of a stage that reads straight from the device's memory, on `threads` in all. If it is not
/// `coalesced`, neighbouring threads read far apart.
cycles::LaunchWork plain_work(const Stage& stage, double threads, int64_t threads_in_block, bool coalesced);

/// Adds the stage `partial`, which reduces each of `parts` runs of an axis, and lies as the stage's results
/// do.
Stage factor_into(Draft& draft, const Stage& stage, const Axis& axis, const Expr& parts, Symbol partial);

}  // namespace lw::rules
