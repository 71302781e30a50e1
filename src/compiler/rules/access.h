#pragma once

#include "compiler/schedule/loop_tree.h"
#include "compiler/target/target.h"

namespace lw::rules {

// What the rules ask about how stages read and write memory.

/// The axes with more than one value.
std::vector<Axis> real_axes(std::vector<Axis> axes);

std::vector<Axis> without(std::vector<Axis> axes, const std::vector<Axis>& unwanted);

bool is_among(const Axis& axis, const std::vector<Axis>& axes);

/// Where an axis stands in `stage.all_axes()`.
size_t position_of(const Stage& stage, const Axis& axis);

/// A stage's reduction axes; none for a map.
std::vector<Axis> reduction_axes(const Stage& stage);

/// Whether a tensor is a temporary that each run computes anew.
bool is_computed_in_run(const LoopTree& tree, Symbol tensor);

/// The iterations of the innermost loop of a path, guards aside.
double points_on(const Path& path);

/// Elements this far apart each have a line of the cache to themselves, and this many such lines do not stay
/// in the first-level cache from one row to the next.
inline constexpr int64_t kFarApart = 64;

/// For a temporary, as if it were stored whole and without panels.
Shape strides_of(const LoopTree& tree, Symbol name);

/// Where a load's element lies in its tensor, away from the edges at which its indices are clamped.
Expr interior_offset(const LoopTree& tree, const Expr& load);

/// The elements between the ones that a load reads for consecutive values of an axis, if that is constant.
std::optional<int64_t> stride_along(const LoopTree& tree, const Expr& load, const Axis& axis);

/// The first dimension whose index depends on an axis; the rank if there is none.
size_t dimension_along(const Expr& load, const Axis& axis);

/// The axes, from the one along which `load` takes its longest steps to the one with the shortest.
std::vector<Axis> in_memory_order(const LoopTree& tree, const Expr& load, std::vector<Axis> axes);

/// The load that reads the element that a stage writes.
Expr written_element(const LoopTree& tree, const Stage& stage);

/// The load from the largest tensor; nothing if the stage reads none.
std::optional<Expr> largest_load(const LoopTree& tree, const Stage& stage);

/// Whether a load slides a window along `axis`: one of its indices adds a reduction axis to it.
bool slides_along(const Stage& stage, const Expr& load, const Axis& axis);

/// The registers that one vector of a reduction's accumulators takes: several for a tuple or a wider type.
int64_t registers_per_sum(const Stage& stage);

/// Roughly the instructions that these expressions take, loads and indices aside.
double operation_cost(const std::vector<Expr>& exprs);

/// Whether a map reads each element of a stage once, at indices that are its own axes.
bool is_pointwise_reader(const Block& reader, const Stage& stage);

/// Whether a load reads an argument that is too large to have stayed in the second-level cache.
bool comes_from_afar(const LoopTree& tree, const Expr& load, const Target& target);

}  // namespace lw::rules
