#pragma once

#include "compiler/lower/addressing.h"
#include "compiler/lower/stmt.h"

namespace lw::lower {

/// The prefetches for what a block reads, and the loop at whose start they belong.
struct Prefetches {
  const Loop* loop = nullptr;
  Body statements;
};

/// Spreads each requested prefetch evenly over the iterations of the serial loops inside the requesting one:
/// issued in a burst, they would stall as long as the loads that they are meant to hide.
Prefetches plan_prefetches(const PlacedBlock& placed, const Addressing& addressing);

}  // namespace lw::lower
