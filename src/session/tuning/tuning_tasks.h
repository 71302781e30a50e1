#pragma once

// From a user's models to what the search takes.

#include "session/model/model.h"
#include "tuner/search/tuner.h"

namespace lw::tuning {

using Models = std::vector<std::unique_ptr<model::Model>>;

Models open_models(const std::vector<std::filesystem::path>& files, const Options& options);
/// Refuses `options` unless they settle the shapes of every model, and name nothing else.
Models with_checked_shapes(Models models, const Options& options);
model::ModelPlan optimised_plan(const model::Model& model, const Options& options);

/// What the calls of one run read as constants.
int64_t weight_bytes(const graph::Plan& plan);
/// Whether each kernel of a network with so many bytes of weights finds its own in main memory.
inline bool are_cold(int64_t weight_bytes, const Target& target) {
  return weight_bytes > target.l3_bytes / 2;
}

/// One for each of the plan's tasks; or none, and a warning, if its schedule is written out.
std::vector<search::TuningTask> tuning_tasks(const model::ModelPlan& model, const Target& target,
                                             size_t network, std::vector<std::string>& warnings);

/// Takes over the counts, and warns of tasks and rules that came to nothing.
void add_summary(search::TuningSummary summary, loopwright::TuneResult& result);
/// A template's best point so far.
loopwright::TaskListing winner_of(const model::ModelPlan& model, const records::RecordStore& store,
                                  const Target& target);

}  // namespace lw::tuning
