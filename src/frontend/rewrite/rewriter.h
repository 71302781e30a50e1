#pragma once

#include "frontend/rewrite/source.h"

namespace lw::rise {

/// The strategies `tidy` and `baseline` then clean up the term that it finds, unless the sketch would then no
/// longer hold. If it finds none, its record has advice.
Saturation reach(const Source& source, const Term& term, const Guide& guide,
                 const loopwright::SearchLimits& limits);
/// Its record has the strategy's text for a sketch, and stops with "found" or "failed".
Saturation apply(const Source& source, const Term& term, const WrittenStrategy& strategy,
                 const loopwright::SearchLimits& limits = {});

std::vector<Guide> guides_toward(const Source& source, const Term& term, const Guide& goal);

/// Takes the source's moves and then its goal, up to the first that fails. If it has a goal but no guide, the
/// guides are derived. Without `uses_guides` it is plain saturation for the goal.
std::vector<Saturation> rewrite(const Source& source, const Term& start,
                                const loopwright::SearchLimits& limits, bool uses_guides = true);

struct KernelTexts {
  std::string computation;
  /// Empty to leave the schedule to the compiler.
  std::string schedule;
};

/// A term keeps its loops if it has been rewritten or uses a low-level primitive, unless the source says
/// `autoschedule`.
KernelTexts kernel_of(const Source& source, const Term& term, bool is_rewritten);

}  // namespace lw::rise
