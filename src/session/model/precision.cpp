#include "session/model/precision.h"

#include <algorithm>

#include "compiler/codegen/cpu/instruction_trial.h"
#include "compiler/target/gpu_target.h"
#include "session/model/compiling.h"
#include "support/base/error.h"
#include "support/runtime/features.h"

namespace lw::model {

Target tried(Target target) {
  const auto is_here = [](const std::string& feature) { return lw_has_feature(feature.c_str()); };
  if (target.features.empty() || !std::ranges::all_of(target.features, is_here)) return target;
  return compiling(target.isa, [&] { return codegen::with_tried_instructions(target); });
}

graph::Precision precision_for(const Options& options) {
  if (options.precision == "f32") return graph::Precision::F32;
  if (options.precision != "bf16") fail("there is no precision {:?}; write f32 or bf16", options.precision);
  const bool gains =
      !names_gpu(options.target) && tried(find_any_target(options.target, 1)).gains_from_bf16();
  return gains ? graph::Precision::BF16 : graph::Precision::F32;
}

}  // namespace lw::model

std::string loopwright::precision_in_effect(const Options& options) {
  return lw::model::precision_for(options) == lw::graph::Precision::BF16 ? "bf16" : "f32";
}
