#pragma once

#include <cstddef>
#include <vector>

#include "loopwright/tune.h"

namespace lw::search {

/// Refuses required latencies that do not suit so many networks, and a patience that is not positive.
void check_objective(const loopwright::TuneOptions& options, std::size_t networks);

/// For each network, how fast the objective rises with its latency; 0 if making it faster gains nothing.
/// Throws Error if a user's function is not finite, or is one to maximise.
std::vector<double> objective_slopes(const loopwright::TuneOptions& options,
                                     std::vector<double> latencies_ms);

}  // namespace lw::search
