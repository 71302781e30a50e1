#pragma once

#include <span>
#include <vector>

#include "compiler/ir/computation.h"

// An open size is an expression of sizes that each run is given. A dimension of such a size has room for the
// most that it can be, so strides and buffers stay constants, and only loops end early.

namespace lw::inline ir {

inline constexpr size_t kMaxOpenSizes = 256;

/// For each dimension: a constant, or an open size.
using Sizes = std::vector<Expr>;

/// The size in one of a run's slots. Schedules are chosen for the typical one.
Expr open_size(size_t slot, int64_t least, int64_t most, int64_t typical);

/// The slot of an `Op::Size`.
inline size_t slot_of(const Expr& size) { return static_cast<size_t>(size.arg(0).value().integer()); }

inline bool is_open(const Expr& size) { return size.op() != Op::Const; }
bool is_open(const Sizes& sizes);

Sizes sizes_of(const Shape& shape);
Sizes sizes_of(const std::vector<Axis>& axes);

/// The most that a size can be. An open one has room for at least 2, so that nothing takes it for a dimension
/// to broadcast. Refuses one that has no limit.
int64_t room_for(const Expr& size);
Shape room_for(const Sizes& sizes);

Axis axis_over(Symbol name, const Expr& size);

/// The sizes in a run that has these values in its slots.
Shape shape_at(const Sizes& sizes, std::span<const int64_t> slots);
/// The same for one formula of open sizes. A bool is 0 or 1.
int64_t value_at(const Expr& formula, std::span<const int64_t> slots);

/// One more than the largest value of an index that never falls as an axis rises; nothing unless that is
/// open.
std::optional<Expr> open_reach(const Expr& index, const std::vector<Axis>& axes);

}  // namespace lw::inline ir
