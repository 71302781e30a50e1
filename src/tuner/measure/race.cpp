#include "tuner/measure/race.h"

#include <algorithm>
#include <array>
#include <vector>

#include "support/base/median.h"
#include "tuner/measure/paired_timer.h"

namespace lw::measure {
namespace {

/// A smaller gain can come from where the code and the buffers happen to lie.
constexpr double kLeastSpeedup = 1.015;

/// After each screening round, the speed-up that the candidate's best round must have reached.
constexpr std::array<double, 5> kScreeningBars{0.7, 0.92, 1.0, 1.0, 1.0};

/// Nobody needs to know just how slow a candidate below this is.
constexpr double kFarBehind = 0.35;

struct Look {
  int rounds;
  int wins_needed;
};

/// Between equals, a coin would pass each look less than once in 250 times.
constexpr std::array<Look, 3> kLooks{{{8, 8}, {16, 14}, {32, 24}}};

PairedTimer timer_for(const TimedRun& incumbent, const TimedRun& candidate) {
  return {[&] { return std::vector{incumbent()}; }, [&] { return std::vector{candidate()}; }};
}

double best_speedup(const PairedTimer& timer) { return std::ranges::max(timer.speedups()); }

Measurement result_of(const PairedTimer& timer, Measurement::Verdict verdict) {
  return {.verdict = verdict, .seconds = timer.candidate_time(), .incumbent_seconds = timer.incumbent_time()};
}

}  // namespace

Measurement race(const TimedRun& incumbent, const TimedRun& candidate) {
  using enum Measurement::Verdict;
  PairedTimer screening = timer_for(incumbent, candidate);
  for (const double bar : kScreeningBars) {
    screening.add_round();
    if (best_speedup(screening) < bar) return result_of(screening, NotFaster);
  }
  if (median(screening.speedups()) < kLeastSpeedup) return result_of(screening, NotFaster);

  PairedTimer confirmation = timer_for(incumbent, candidate);
  for (const Look& look : kLooks) {
    while (confirmation.rounds() < look.rounds) confirmation.add_round();
    if (median(confirmation.speedups()) < kLeastSpeedup) break;
    const auto wins =
        std::ranges::count_if(confirmation.speedups(), [](double speedup) { return speedup > 1; });
    if (wins >= look.wins_needed) return result_of(confirmation, Faster);
  }
  return result_of(confirmation, NotFaster);
}

Measurement time_pairs(const TimedRun& incumbent, const TimedRun& candidate, int pairs, bool seems_slow) {
  PairedTimer series = timer_for(incumbent, candidate);
  do {
    series.add_round();
  } while (series.rounds() < pairs && (!seems_slow || best_speedup(series) >= kFarBehind));
  return result_of(series, Measurement::Verdict::NotFaster);
}

}  // namespace lw::measure
