#pragma once

#include <map>
#include <vector>

#include "compiler/rules/leaves/gemm_form.h"

namespace lw::rules {

/// Ansor's structure for processors, SSRSRS: the loops `s0`, `s1`, `r0`, `s2`, `r1` and `s3` of every
/// spatial or reduction axis, outermost first. Level 3 is a register tile, and no size need divide.
class MultiLevelTiler {
 public:
  /// Adds the holes. All three outlive this.
  MultiLevelTiler(Draft& draft, const GemmForm& gemm, const cycles::Tiling& suggested);

  /// Makes levels 0 and 1 of `owner`, which is the reduction or its pointwise reader, with `axes` for the
  /// reduction's. Each axis keeps a loop of its own name over a tile. Returns the innermost loop of level 1.
  Symbol tile_outer_levels(const Stage& owner, const std::vector<Axis>& axes);
  /// Makes the other levels from the reduction's loops over a tile, and packs its operands.
  void tile_inner_levels();

 private:
  struct Sizes {
    Expr level1 = 1;
    Expr level2 = 1;
    Expr level3 = 1;
  };

  void add_level2_and_1(const Axis& axis, int64_t suggested_tile, int64_t suggested_blocks);
  [[nodiscard]] std::vector<size_t> spatial_order() const;

  Draft& draft_;
  const GemmForm& gemm_;
  const Stage& stage_;
  const cycles::Tiling& suggested_;
  std::map<Symbol, Sizes> sizes_;
  std::vector<ComputeSite> compute_sites_;
};

}  // namespace lw::rules
