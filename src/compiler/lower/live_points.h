#pragma once

#include "compiler/schedule/loop_tree.h"

namespace lw::lower {

/// What keeps a block to the points below its axes' open sizes. A tile that has any such point runs whole,
/// if there is room for the rest, and so its code is that of a fixed size.
struct LivePoints {
  /// Over the loops, as `Block::guards` are.
  std::vector<Expr> guards;
  /// Over the axes: the lanes of a reduction's vector that count. Nothing if all do.
  std::optional<Expr> mask;
};

LivePoints live_points(const LoopTree& tree, const PlacedBlock& placed);

}  // namespace lw::lower
