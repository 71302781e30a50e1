#pragma once

#include "session/model/model.h"

namespace lw::engine {

/// One plan of fixed sizes that stands for a model on these inputs: to time, show, verify or tune.
/// - Where the options declare ranges and the inputs have the typical sizes, its tasks are those that are
/// tuned in the place of the open ones.
/// - Of a model that has a flow, it has each piece that a run comes to, about as often. The piece's inputs
/// are constants, as they first were in that run.
model::ModelPlan fixed_plan(const model::Model& model, const Options& options, const NamedArrays& inputs,
                            graph::PlanMode mode = graph::PlanMode::Optimised);

}  // namespace lw::engine
