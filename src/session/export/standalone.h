#pragma once

#include <string>

#include "records/store.h"
#include "session/model.h"
#include "target/target.h"

namespace lw {

/// A network that refers to nothing in this process. The regions of its entry point are the weights, the
/// scratch memory, each input and each output.
struct Standalone {
  std::string object;
  /// What its kernels read of the constants, packed.
  std::string weights;
  std::vector<OutputArray> outputs;
  size_t workspace_offset = 0;
  size_t scratch_bytes = 0;
};

/// The object's global symbols start with `prefix`. `target` may be foreign.
Standalone make_standalone(ModelPlan plan, size_t input_count, const RecordStore& store, const Target& target,
                           const std::string& prefix);

}  // namespace lw
