#pragma once

#include <span>
#include <vector>

#include "compiler/ir/computation.h"

// An open size is an expression of sizes that each run is given. A dimension of such a size has room for the
// most that it can be, so strides and buffers stay constants, and only loops end early.

namespace lw::inline ir {

inline constexpr size_t kMaxOpenSizes = 8;

/// For each dimension: a constant, or an open size.
using Sizes = std::vector<Expr>;

/// The size in one of a run's slots.
Expr open_size(size_t slot, int64_t least, int64_t most);

inline bool is_open(const Expr& size) { return size.op() != Op::Const; }
bool is_open(const Sizes& sizes);

Sizes sizes_of(const Shape& shape);
Sizes sizes_of(const std::vector<Axis>& axes);

/// The most that a size can be. Refuses an open one that might be empty, or has no limit.
int64_t room_for(const Expr& size);
Shape room_for(const Sizes& sizes);

Axis axis_over(Symbol name, const Expr& size);

/// The sizes in a run that has these values in its slots.
Shape shape_at(const Sizes& sizes, std::span<const int64_t> slots);

}  // namespace lw::inline ir
