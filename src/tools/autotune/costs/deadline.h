#pragma once

#include <algorithm>
#include <chrono>

#include "loopwright/autotune/cost.h"
#include "support/base/error.h"

namespace loopwright::autotune {

inline void check_timeout(Seconds timeout) {
  if (!(timeout.count() > 0)) lw::fail("a time-out must be above 0 seconds, not {}", timeout.count());
}

/// Divides a wait into slices, between which the user can interrupt it.
class Deadline {
 public:
  Deadline(Seconds allowed, const InterruptCheck& check_interrupt)
      : allowed_(allowed), check_interrupt_(check_interrupt) {}

  [[nodiscard]] Seconds left() const { return allowed_ - (Clock::now() - start_); }

  /// How long to wait next, which is zero once the time is up. Throws what the interrupt check throws.
  [[nodiscard]] std::chrono::milliseconds next_slice() const {
    if (check_interrupt_) check_interrupt_();
    return std::chrono::ceil<std::chrono::milliseconds>(std::clamp(left(), Seconds(0), kSlice));
  }

 private:
  using Clock = std::chrono::steady_clock;
  static constexpr Seconds kSlice{0.05};

  Clock::time_point start_ = Clock::now();
  Seconds allowed_;
  const InterruptCheck& check_interrupt_;
};

}  // namespace loopwright::autotune
