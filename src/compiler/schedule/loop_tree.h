#pragma once

#include <functional>
#include <map>
#include <string>
#include <variant>
#include <vector>

#include "compiler/ir/computation.h"
#include "compiler/ir/ranges.h"
#include "compiler/ir/reads.h"
#include "compiler/schedule/loop_kind.h"

namespace lw::inline schedule {

/// Computes one point of a stage, or one step of its reduction.
struct Block {
  /// The stage as inlining has left it.
  Stage stage;
  /// What a reduction stores, one for each output: expressions of the finished accumulators and the axes.
  std::vector<Expr> results;
  /// Further variables of `stage.values`, each of which stands for what was once a loop.
  std::vector<Axis> loop_axes;
  /// Each of `axes()`, as a quasi-affine expression of the loops around.
  std::vector<Expr> bindings;
  /// The block runs only where every one of these is at least 0. Keeping remainders and skews here leaves
  /// every loop rectangular, so that steps compose freely; lowering turns guards into loop bounds.
  std::vector<Expr> guards;
  bool caches_writes = false;
  /// Whether it keeps values from one iteration of the loop that it is computed at to the next.
  bool slides = false;
  /// Whether it shares loops with a sibling. Its storage is whole, and it runs for its own sake.
  bool is_merged = false;
  /// Whether the threads of a GPU's block compute it together, into the memory that they share.
  bool is_cooperative = false;
  bool is_double_buffered = false;

  /// `stage.all_axes()`, then `loop_axes`.
  [[nodiscard]] std::vector<Axis> axes() const;
  /// An expression over the axes, rewritten over the loops.
  [[nodiscard]] Expr bind(const Expr& expr) const;
  /// The distinct loads, over the axes.
  [[nodiscard]] std::vector<Expr> loads() const;
  [[nodiscard]] bool reads(Symbol tensor) const;
  /// Those of `loads()` that read a stage's outputs.
  [[nodiscard]] std::vector<Expr> loads_of(const Stage& producer) const;
  /// The same, once for each place at which one stands, with what is known there.
  [[nodiscard]] std::vector<Read> reads_of(const Stage& producer) const;
};

struct TreeNode;

/// Runs `body` for `var` in [0, extent).
struct Loop {
  Symbol var;
  int64_t extent = 1;
  /// The stage whose points this loop runs over. Unless it is shared, other stages inside it only serve that
  /// one.
  Symbol owner;
  bool reduces = false;
  LoopKind kind = LoopKind::Serial;
  /// Whether it is unrolled as virtual threads.
  bool is_virtual = false;
  std::vector<Symbol> prefetched;
  int64_t peeled_first = 0;
  int64_t peeled_last = 0;
  /// Whether merged stages run in it. Shared loops lie outside all others, and the last stage is their owner.
  bool is_shared = false;
  /// Whether its children run at the same time.
  bool is_pipelined = false;
  /// Whether a stage that is computed at it relies on the order of its iterations.
  bool has_sliding_stage = false;
  /// The tensors that live for one iteration.
  std::vector<Symbol> stored;
  std::vector<TreeNode> body;
  /// The name of a tensorized loop's instruction.
  Symbol instruction;

  [[nodiscard]] bool is_peeled() const { return peeled_first > 0 || peeled_last > 0; }
};

struct TreeNode : std::variant<Loop, Block> {
  using variant::variant;

  [[nodiscard]] Loop* loop() { return std::get_if<Loop>(this); }
  [[nodiscard]] const Loop* loop() const { return std::get_if<Loop>(this); }
};

/// How a temporary's elements are arranged.
struct Storage {
  struct Cut {
    size_t dimension;
    int64_t size;
  };

  /// Dimensions, slowest first.
  std::vector<size_t> order;
  std::optional<Cut> panel;
  std::optional<Cut> fold;
  /// In elements.
  int64_t row_gap = 0;
  /// Lies inside `panel`.
  std::optional<Cut> interleave;
};

/// The loops around something, outermost first, without the root. Any change to the tree invalidates it.
using Path = std::vector<const Loop*>;

struct PlacedBlock {
  const Block* block;
  Path path;
};

/// What steps rewrite: every stage of a computation, in one tree.
struct LoopTree {
  /// Each stage in turn, as plain nested loops. The stages of a system are merged along their shared axes.
  explicit LoopTree(const Computation& computation);

  std::vector<Tensor> tensors;
  std::map<Symbol, Storage> storage;
  /// A nameless loop of one iteration.
  Loop root;

  [[nodiscard]] const Tensor& tensor(Symbol name) const;
  /// In program order.
  [[nodiscard]] std::vector<PlacedBlock> blocks() const;
  /// Those that share their outermost loop with a stage, and its own.
  [[nodiscard]] std::vector<PlacedBlock> nest_with(Symbol stage) const;
  /// The block that defines a tensor.
  [[nodiscard]] PlacedBlock find_block(Symbol tensor) const;
  [[nodiscard]] std::vector<PlacedBlock> readers_of(const Stage& stage) const;
  /// The loops down to the named one, which comes last.
  [[nodiscard]] Path path_to(Symbol loop) const;
  [[nodiscard]] bool has_loop(Symbol loop) const;

  [[nodiscard]] Loop& loop(Symbol name);
  [[nodiscard]] Block& block(Symbol tensor);
};

/// The loops and blocks, for people to read.
std::string to_text(const LoopTree& tree);

/// A block inside new loops named `stage.axis`, one of each given extent; the block's bindings are added to.
TreeNode make_nest(Block block, const Shape& extents);

/// A block for a stage, with every axis bound to 0.
Block make_block(Stage stage);

void for_each_block(TreeNode& node, const std::function<void(Block&)>& action);

/// Whether a tensor is a constant, or a temporary that is computed from constants alone.
bool is_known_at_load(const LoopTree& tree, Symbol tensor);

/// The ranges of the loops' variables, guards aside.
Ranges ranges_of(const Path& path);

/// How many loops of a block's path belong to other stages: 0 if it is computed at the root.
size_t attach_depth(const PlacedBlock& placed);

/// The product of the extents of a block's own loops of one kind.
int64_t own_extent(const PlacedBlock& placed, LoopKind kind);

/// How many loops of a temporary's block lie around its storage.
size_t storage_depth(const PlacedBlock& placed);

/// A vector loop of a recurrence may have any length. Beyond this, it runs as a loop over vectors.
inline constexpr int64_t kLongestUnrolledVector = 64;

/// Whether a block's innermost loop is such a loop. It is cut wherever the stage's cases change.
bool has_long_vector(const PlacedBlock& placed);

}  // namespace lw::inline schedule
