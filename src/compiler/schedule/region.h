#pragma once

#include <span>

#include "compiler/schedule/loop_tree.h"

namespace lw::inline schedule {

/// The values that an index takes while some inner loops run. `first` and `last` are expressions of the
/// outer loops, and may reach outside the tensor; `last - first` is always below `width`.
struct Span {
  Expr first;
  Expr last;
  int64_t width;
};

/// The span of an index into a dimension of `extent`, while the loops of `path` from `depth` on run. It may
/// leave out the iterations in which one of `guards` is negative.
Span span_of(const Expr& index, int64_t extent, const Path& path, size_t depth,
             std::span<const Expr> guards = {});

/// A span that holds both.
Span merged(const Span& a, const Span& b, int64_t extent);

/// Whether an index is seen to grow, or stay as it is, whenever the variable grows.
bool never_decreases(const Expr& index, Symbol variable);

}  // namespace lw::inline schedule
