#pragma once

#include "frontend/rewrite/guided/focus.h"
#include "loopwright/saturation.h"

namespace lw::rise {

struct Saturation {
  loopwright::SearchRecord record;
  /// If the sketch was reached.
  std::optional<Term> term;
};

/// Grows a fresh e-graph from a term, until some term equal to it satisfies the guide.
Saturation saturate(const Term& start, const Guide& guide, std::span<const Rule> rules, DType number,
                    const loopwright::SearchLimits& limits);

}  // namespace lw::rise
