#pragma once

#include "session/model/model.h"
#include "tuner/records/store.h"

namespace lw::model {

/// Refuses a tolerance that is no positive number, or that other options contradict.
void check_tolerance(const Options& options);

void store_precision(records::RecordStore& store, const importer::OnnxModel& model, const Options& options,
                     loopwright::TunedPrecision precision);

/// The fastest that was tuned for these weights and this target, at the options' tolerance or a tighter one.
std::optional<loopwright::TunedPrecision> stored_precision(const importer::OnnxModel& model,
                                                           const Options& options);

graph::LayerFormats formats_of(const loopwright::TunedPrecision& precision);

}  // namespace lw::model
