#pragma once

#include "session/model/model.h"

namespace lw::tuning {

/// Finds the formats with which a model is fastest on this machine, while its error on the samples stays
/// within the options' tolerance. If none helps, every layer keeps f32 and a warning says why. It polls for
/// interrupts.
loopwright::TunedPrecision search_precision(const model::Model& model, const Options& options,
                                            std::vector<NamedArrays> samples,
                                            std::vector<std::string>& warnings);

}  // namespace lw::tuning
