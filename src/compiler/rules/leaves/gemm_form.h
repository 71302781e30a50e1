#pragma once

#include "compiler/cycles/tiling_model.h"
#include "compiler/rules/draft.h"

namespace lw::rules {

/// How a reduction is a batch of matrix products, once one of its axes is chosen to carry the vectors.
struct GemmForm {
  /// The reduction. If it divides that axis into groups (`c / 4`), the axis here runs over one group, and
  /// `groups`, which is among the batch axes or the rows, counts them.
  Stage stage;
  Axis columns;
  std::optional<Axis> groups;
  std::vector<Axis> rows;
  std::vector<Axis> batch;
  /// The loads that vary along the columns.
  std::vector<Expr> column_operands;
  cycles::Product product;
  /// If the product has an instruction: the load from which that takes its rows.
  std::optional<Expr> row_operand;

  /// The innermost reduction axis, of which an instruction takes several steps at once.
  [[nodiscard]] Axis depth() const { return stage.all_axes().back(); }
  /// Whether a column operand must be interleaved for an instruction.
  [[nodiscard]] bool interleaves(const Expr& load) const {
    return product.instruction != nullptr && mentions(load, depth().name);
  }
};

GemmForm as_gemm(const Draft& draft, const Stage& reduction, const Axis& axis_of_vectors);

/// Whether and when a column operand is copied into panels.
enum class Copy : std::uint8_t { Never, AtLoad, Optional, EachChunk };

Copy copy_policy(const LoopTree& tree, const GemmForm& gemm, const Expr& load);

struct RatedGemm {
  GemmForm gemm;
  cycles::Tiling tiling;
};

/// The axes that could carry a reduction's vectors, each with and without instructions, the best first. A
/// hint leaves only its own axis.
std::vector<RatedGemm> rank_gemm_forms(const Draft& draft, const Stage& reduction);

/// The holes of a register tile for products may leave neither too few sums nor too few registers.
void require_registers(Draft& draft, const cycles::Product& product, const Expr& rows, const Expr& vectors);
void require_sums_in_flight(Draft& draft, const Expr& sums, int64_t suggested_sums);

/// Has the tiles read a column operand from panels of `width`, where that may pay. Returns the panels' name
/// if they are made at load. `is_reused` says that many tiles of a group will read one copy.
std::optional<Symbol> pack_operand(Draft& draft, const GemmForm& gemm, const Expr& load, const Expr& width,
                                   const std::vector<ComputeSite>& compute_sites, bool is_reused = false);

}  // namespace lw::rules
