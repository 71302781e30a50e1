#include "measure/race.h"

#include <algorithm>
#include <array>
#include <vector>

#include "base/median.h"

namespace lw {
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

class Series {
 public:
  Series(const TimedRun& incumbent, const TimedRun& candidate)
      : incumbent_(&incumbent), candidate_(&candidate) {}

  /// The two take turns to go first, which cancels a drift.
  void add_round() {
    const bool incumbent_first = rounds() % 2 == 0;
    const double first = incumbent_first ? (*incumbent_)() : (*candidate_)();
    const double second = incumbent_first ? (*candidate_)() : (*incumbent_)();
    incumbent_seconds_.push_back(incumbent_first ? first : second);
    speedups_.push_back(incumbent_first ? first / second : second / first);
  }

  [[nodiscard]] int rounds() const { return static_cast<int>(speedups_.size()); }
  [[nodiscard]] double speedup() const { return median(speedups_); }
  [[nodiscard]] double best_speedup() const { return std::ranges::max(speedups_); }
  [[nodiscard]] auto wins() const {
    return std::ranges::count_if(speedups_, [](double speedup) { return speedup > 1; });
  }

  [[nodiscard]] Measurement result(Measurement::Verdict verdict) const {
    const double incumbent_seconds = median(incumbent_seconds_);
    return {
        .verdict = verdict, .seconds = incumbent_seconds / speedup(), .incumbent_seconds = incumbent_seconds};
  }

 private:
  const TimedRun* incumbent_;
  const TimedRun* candidate_;
  std::vector<double> incumbent_seconds_;
  std::vector<double> speedups_;
};

}  // namespace

Measurement race(const TimedRun& incumbent, const TimedRun& candidate) {
  using enum Measurement::Verdict;
  Series screening(incumbent, candidate);
  for (const double bar : kScreeningBars) {
    screening.add_round();
    if (screening.best_speedup() < bar) return screening.result(NotFaster);
  }
  if (screening.speedup() < kLeastSpeedup) return screening.result(NotFaster);

  Series confirmation(incumbent, candidate);
  for (const Look& look : kLooks) {
    while (confirmation.rounds() < look.rounds) confirmation.add_round();
    if (confirmation.speedup() < kLeastSpeedup) break;
    if (confirmation.wins() >= look.wins_needed) return confirmation.result(Faster);
  }
  return confirmation.result(NotFaster);
}

Measurement time_pairs(const TimedRun& incumbent, const TimedRun& candidate, int pairs, bool seems_slow) {
  Series series(incumbent, candidate);
  do {
    series.add_round();
  } while (series.rounds() < pairs && (!seems_slow || series.best_speedup() >= kFarBehind));
  return series.result(Measurement::Verdict::NotFaster);
}

}  // namespace lw
