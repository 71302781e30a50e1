#pragma once

#include "compiler/lower/bounded_loops.h"
#include "compiler/lower/program.h"

namespace lw::lower {

/// One flat load for each member of a tuple, standing for the place that it reads.
using Places = std::vector<Expr>;

Stmt assign(const Places& places, const std::vector<Expr>& values);

/// A reduction's combiner, applied to what `so_far` holds and to `next`.
std::vector<Expr> combine(const Combiner& combiner, const Places& so_far, const std::vector<Expr>& next);

/// Local buffers with an accumulator for each iteration of the spatial loops inside a reduction loop, and
/// for each lane if the reduction itself is vectorised. They are indexed by loops, not by axes, so they
/// are dense however the loops were split, fused or skewed.
class Accumulators {
 public:
  /// `loops` starts at a reduction loop. It and `combiner` outlive this. Declares buffers named
  /// `stage.suffix`.
  Accumulators(Symbol stage, const Combiner& combiner, const BoundedLoops& loops, std::string_view suffix,
               std::vector<Buffer>& buffers);

  /// The accumulators of the current iteration.
  [[nodiscard]] Places places() const;
  /// Runs a statement for each of them.
  [[nodiscard]] Body for_each(const Stmt& stmt) const;
  /// Runs a statement for each point of the spatial loops, given the places of its finished values.
  [[nodiscard]] Body for_each_total(const std::function<Stmt(const Places&)>& use) const;
  [[nodiscard]] Body allocate(bool in_registers, Body body) const;

 private:
  [[nodiscard]] Places places_at(const Expr& lane_number) const;

  const Combiner& combiner_;
  const BoundedLoops& loops_;
  std::vector<Symbol> names_;
  Path spatial_;
  /// The vector loop, if it is a reduction loop.
  const Loop* lanes_ = nullptr;
};

}  // namespace lw::lower
