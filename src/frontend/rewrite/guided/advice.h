#pragma once

#include <functional>
#include "frontend/rewrite/guided/saturate.h"
#include "frontend/rewrite/lowering/lowered_term.h"

namespace lw::rise {

/// A sketch that was not reached, with what is needed to find out why.
struct Miss {
  const Guide& guide;
  const loopwright::SearchRecord& record;
  /// Of the term that the search started from.
  std::vector<Nest> nests;
  const SizeValues& sizes;
  /// The guides that would be derived toward it.
  std::vector<Guide> derived;
  /// Whether small searches reach each of these in turn.
  std::function<bool(const std::vector<Guide>&)> reaches;
};

/// Why, and what to try.
std::string advice_for(const Miss& miss);

}  // namespace lw::rise
