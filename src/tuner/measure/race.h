#pragma once

#include <functional>

#include "tuner/measure/measurer.h"

namespace lw::measure {

/// Runs something, and returns the seconds that it took.
using TimedRun = std::function<double()>;

/// Times the two in alternation until it is clear whether the candidate is Faster or NotFaster.
/// A few rounds weed out most candidates. The rest must win afresh, by a sign test, so that the luck which
/// got one that far counts neither towards the verdict nor towards the speed-up reported.
Measurement race(const TimedRun& incumbent, const TimedRun& candidate);

/// The median of so many pairs of runs, or of fewer if a candidate that already `seems_slow` is far behind.
/// Never a win.
Measurement time_pairs(const TimedRun& incumbent, const TimedRun& candidate, int pairs, bool seems_slow);

}  // namespace lw::measure
