#pragma once

#include "compiler/rules/draft.h"

namespace lw::rules {

/// Whether a load can be served from panels along `axis`: the stage reads the tensor only there, and one
/// index is that axis, plus perhaps a multiple of its extent.
bool can_read_panels(const Stage& stage, const Expr& load, const Axis& axis);

/// Consecutive values of a reduction axis that lie side by side in a panel.
struct Interleaving {
  Axis axis;
  int64_t steps;
};

/// Makes `stage` read a copy in panels of `width` elements along `axis`, laid out in the order in which a
/// register tile walks them. With no `compute_sites` the copy is made whole: at load time, for a constant.
/// Returns the copy's name.
Symbol read_panels(Draft& draft, const Stage& stage, const Expr& load, const Axis& axis, const Expr& width,
                   const std::vector<ComputeSite>& compute_sites = {}, const Expr& when = boolean(true),
                   const std::optional<Interleaving>& interleaving = std::nullopt);

}  // namespace lw::rules
