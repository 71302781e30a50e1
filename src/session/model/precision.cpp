#include "session/model/precision.h"

#include <algorithm>

#include "compiler/codegen/cpu/instruction_trial.h"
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
  const bool wants_bf16 = options.precision == "bf16";
  if (!wants_bf16 && options.precision != "f32")
    fail("there is no precision {:?}; write f32 or bf16", options.precision);
  const bool has_extensions = options.target == "host" || options.target.find('+') != std::string::npos;
  if (!has_extensions || (!wants_bf16 && !options.variants)) return graph::Precision::F32;
  return precision_on(tried(find_any_target(options.target, 1)), wants_bf16);
}

graph::Precision precision_on(const Target& target, bool wants_bf16) {
  if (wants_bf16 && target.gains_from_bf16()) return graph::Precision::BF16;
  return target.find_instruction("tdpbf16ps") != nullptr ? graph::Precision::F32InHalves
                                                         : graph::Precision::F32;
}

}  // namespace lw::model

std::string loopwright::precision_in_effect(const Options& options) {
  return lw::model::precision_for(options) == lw::graph::Precision::BF16 ? "bf16" : "f32";
}
