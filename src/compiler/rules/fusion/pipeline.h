#pragma once

#include "compiler/rules/fusion/reach.h"
#include "compiler/rules/fusion/reindex.h"

namespace lw::rules {

/// The stages of a draft that are still to be scheduled, with what the cycle model needs to know of each.
struct Pipeline {
  /// A tensor, or all the outputs of one stage.
  struct Data {
    Shape shape;
    double element_bytes = 0;
    /// Its real dimensions, in the order of its storage.
    std::vector<size_t> order;
    bool is_constant = false;
    bool is_output = false;
    bool is_temporary = false;

    [[nodiscard]] double bytes() const { return static_cast<double>(element_count(shape)) * element_bytes; }
  };

  struct Access {
    size_t data;
    Expr element;
  };

  struct Node {
    StageView view;
    /// What turns the stage's own loops into the view's, which only the root of a group can do.
    Schedule reindexing;
    std::vector<Axis> axes;
    Leaves leaves;
    Access written;
    std::vector<Access> reads;
    std::vector<size_t> readers;
    /// The axes that a tile may cut, outermost first.
    std::vector<size_t> tiled_axes;
    /// The axes that hints unroll whole, so that a piece must have all of each.
    std::vector<size_t> unrolled_axes;
    /// Whether it may be a member of a group, and not only a root.
    bool may_join = false;
    /// The node in whose steps it can be computed with no work repeated. It then always is.
    std::optional<size_t> host;
    int64_t lanes = 1;
  };

  explicit Pipeline(const Draft& draft, size_t most_nodes = SIZE_MAX);

  const Target* target;
  std::vector<Data> data;
  /// Readers before their producers.
  std::vector<Node> nodes;
};

/// A box of elements: a reach for each dimension of some data, or for each axis of a node.
using Box = std::vector<Reach>;

/// Widens `boxes[access.data]` to hold what a node touches while its axes run over `axes`.
void add_access(std::vector<Box>& boxes, const Pipeline& pipeline, const Pipeline::Node& node,
                const Pipeline::Access& access, const Box& axes);

/// The first tile of a node that is cut into tiles of these sizes.
Box first_tile(const Pipeline::Node& node, const Shape& sizes);

/// The axes of a node that computes `needed` of its results.
Box axes_for(const Pipeline::Node& node, const Box& needed);

Piece piece_of(const Box& axes);

}  // namespace lw::rules
