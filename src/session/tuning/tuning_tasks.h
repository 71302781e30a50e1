#pragma once

// From a user's models to what the search takes.

#include "search/tuner.h"
#include "session/model.h"

namespace lw {

using Models = std::vector<std::unique_ptr<Model>>;

Models open_models(const std::vector<std::filesystem::path>& files, const Options& options);
/// Refuses `options` unless they settle the shapes of every model, and name nothing else.
Models with_checked_shapes(Models models, const Options& options);
ModelPlan optimised_plan(const Model& model, const Options& options);

/// What the calls of one run read as constants.
int64_t weight_bytes(const Plan& plan);
/// Whether each kernel of a network with so many bytes of weights finds its own in main memory.
inline bool are_cold(int64_t weight_bytes, const Target& target) {
  return weight_bytes > target.l3_bytes / 2;
}

/// One for each of the plan's tasks; or none, and a warning, if its schedule is written out.
std::vector<TuningTask> tuning_tasks(const ModelPlan& model, const Target& target, size_t network,
                                     std::vector<std::string>& warnings);

/// Takes over the counts, and warns of tasks and rules that came to nothing.
void add_summary(TuningSummary summary, loopwright::TuneResult& result);
/// A template's best point so far.
loopwright::TaskListing winner_of(const ModelPlan& model, const RecordStore& store, const Target& target);

}  // namespace lw
