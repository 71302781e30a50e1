#pragma once

#include "search/rules/draft.h"
#include "search/rules/tiling_model.h"

namespace lw {

/// How a reduction is a batch of matrix products, once one of its axes is chosen to carry the vectors.
struct Roles {
  /// The reduction. If it divides that axis into groups (`c / 4`), the axis here runs over one group, and
  /// `groups`, which is among the batch axes, counts them.
  Stage stage;
  Axis columns;
  std::optional<Axis> groups;
  std::vector<Axis> rows;
  std::vector<Axis> batch;
  /// The loads that vary along the columns.
  std::vector<Expr> column_operands;
  Product product;
};

Roles assign_roles(const Draft& draft, const Stage& reduction, const Axis& axis_of_vectors);

/// Whether and when a column operand is copied into panels.
enum class Copy : std::uint8_t { Never, AtLoad, Optional, EachChunk };

Copy copy_policy(const LoopTree& tree, const Roles& roles, const Expr& load);

struct RatedRoles {
  Roles roles;
  Tiling tiling;
};

/// The axes that could carry a reduction's vectors, the best first; with a hint, only that one.
std::vector<RatedRoles> rate_roles(const Draft& draft, const Stage& reduction);

/// Adds the holes and steps that tile a reduction. One that is computed inside another stage's loops gets no
/// blocks and no threads of its own.
void tile_product(Draft& draft, const Roles& roles, const Tiling& suggested);

/// Has the tiles read a column operand from panels of `width`, where that may pay. Returns the panels' name
/// if they are made at load.
std::optional<Symbol> pack_operand(Draft& draft, const Roles& roles, const Expr& load, const Expr& width,
                                   const std::vector<Home>& homes);

}  // namespace lw
