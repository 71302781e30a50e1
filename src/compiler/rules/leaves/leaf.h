#pragma once

#include <memory>

#include "compiler/cycles/work.h"
#include "compiler/rules/draft.h"

namespace lw::rules {

/// A stage as its loops will run over it.
struct StageView {
  Stage stage;
  /// What a reduction makes of its finished sums.
  std::vector<Expr> results;
  Expr written;
  /// The spatial axes, outermost first.
  std::vector<Axis> order;
};

/// The stage's own axes, in the order in which its results are stored.
StageView view_of(const LoopTree& tree, const Block& block);

/// The part of a stage that is computed at a time.
struct Piece {
  /// For each of the stage's axes, those of its reduction included.
  Shape extents;
  /// Whether some pieces are cut short by an edge of the stage.
  bool has_edges = false;

  static Piece whole(const Stage& stage) { return {extents_of(stage.all_axes())}; }
  [[nodiscard]] int64_t along(const Stage& stage, const Axis& axis) const;
  [[nodiscard]] double points_along(const Stage& stage, const std::vector<Axis>& axes) const;
};

/// What one core takes for a piece whose operands are in its first-level cache.
struct LeafCost {
  double cycles = 0;
  /// For copying operands. Pieces that differ in none of `packed_axes`, a bit for each, can share the copies.
  double packing = 0;
  std::uint64_t packed_axes = 0;
  double instructions = 0;

  [[nodiscard]] double total() const { return cycles + packing; }
};

/// The loops that other rules have put round a stage.
struct Enclosure {
  /// Whether there are none. The leaf then adds its own blocks for the caches, and its own threads.
  bool is_alone = true;
  /// The serial loop over tiles, if the stage is computed at it, and the loop around that.
  std::optional<Symbol> tile_loop;
  Symbol chunk_loop;
};

struct LeafLoops {
  /// The spatial loops outside a step, outermost first.
  std::vector<Symbol> outer;
  Sites sites;
  /// If constants are packed in panels: the axis, and the width at whose multiples a piece must start.
  std::optional<std::pair<Axis, Expr>> panels;
};

/// One way to arrange the innermost loops of a stage: its vectors, its unrolling and its register tile.
class Leaf {
 public:
  Leaf() = default;
  Leaf(const Leaf&) = delete;
  Leaf& operator=(const Leaf&) = delete;
  virtual ~Leaf() = default;

  [[nodiscard]] virtual std::string_view name() const = 0;
  /// Infinite cycles if it cannot compute such a piece.
  [[nodiscard]] virtual LeafCost cost(const Piece& piece) const = 0;
  /// What one iteration of the innermost of `LeafLoops::outer` computes. Only a leaf that suits a piece of
  /// any size has steps, so only such a leaf may have its place left to a hole.
  [[nodiscard]] virtual std::optional<Piece> step(const Piece& /*piece*/) const { return std::nullopt; }
  /// Whether a stage that is alone gets blocks that are fitted to the caches, in which maps can be computed.
  [[nodiscard]] virtual bool has_own_blocks() const { return false; }
  /// Whether it reads weights in the one layout that all shapes of the model share.
  [[nodiscard]] virtual bool shares_weights() const { return false; }
  /// The stage's loops must still have the names of its axes.
  virtual LeafLoops schedule(Draft& draft, const Piece& piece, const Enclosure& enclosure) const = 0;
};

using Leaves = std::vector<std::shared_ptr<const Leaf>>;

/// Every leaf that suits a stage, of which there is at least one.
Leaves leaves_for(const Draft& draft, const StageView& view);

/// The leaves that can compute a piece, the fastest first.
Leaves ranked(Leaves leaves, const Piece& piece);

// What the leaves count with.

/// The arithmetic in some expressions, for one vector of this many lanes.
cycles::Work arithmetic_in(const std::vector<Expr>& exprs, int64_t lanes);
/// That of one term of a reduction, with combining it; or that of a map's value.
cycles::Work arithmetic_of_term(const Stage& stage, int64_t lanes);
/// Finishing and storing one vector of contiguous results.
cycles::Work work_of_result(const StageView& view, int64_t lanes);

// Each adds the leaves of one kind that suit a stage. There is a file for each.

void add_scatter(Leaves& leaves, const Draft& draft, const StageView& view);
void add_window(Leaves& leaves, const Draft& draft, const StageView& view);
void add_products(Leaves& leaves, const Draft& draft, const StageView& view);
void add_inner_products(Leaves& leaves, const Draft& draft, const StageView& view);
void add_transposition(Leaves& leaves, const Draft& draft, const StageView& view);
void add_stream(Leaves& leaves, const Draft& draft, const StageView& view);

inline constexpr std::array<std::string_view, 6> kLeafNames{"scatter",        "window",        "tile",
                                                            "inner products", "transposition", "stream"};

}  // namespace lw::rules
