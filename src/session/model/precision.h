#pragma once

#include "compiler/target/target.h"
#include "session/model/model.h"

namespace lw::model {

/// The target as this machine has shown it to be: see `codegen::with_tried_instructions`.
Target tried(Target target);

/// What the options ask for, unless their target would gain nothing by it.
graph::Precision precision_for(const Options& options);
graph::Precision precision_on(const Target& target, bool wants_bf16);

}  // namespace lw::model
