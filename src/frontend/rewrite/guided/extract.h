#pragma once

#include "frontend/rewrite/egraph/egraph.h"
#include "frontend/rewrite/guided/term_sketch.h"

namespace lw::rise {

struct Extraction {
  /// The term of the fewest nodes that satisfies the sketch.
  std::optional<Term> term;
  /// If there is none: the innermost part that no term in the graph satisfies, or else the whole.
  const TermSketch* unmatched = nullptr;
};

/// The graph must be rebuilt.
Extraction extract(const EGraph& graph, ClassId root, const TermSketch& sketch);

bool satisfies(const Term& term, const TermSketch& sketch);

}  // namespace lw::rise
