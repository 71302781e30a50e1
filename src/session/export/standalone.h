#pragma once

#include <set>
#include <string>

#include "compiler/target/target.h"
#include "session/model/model.h"
#include "tuner/records/store.h"

namespace lw::exporter {

/// A network that refers to nothing in this process. The regions of its entry point are the weights, the
/// scratch memory, each input and each output.
struct Standalone {
  std::string object;
  /// What its kernels read of the constants, packed.
  std::string weights;
  std::vector<model::OutputArray> outputs;
  size_t workspace_offset = 0;
  size_t scratch_bytes = 0;
  /// The extensions whose instructions it has.
  std::set<std::string_view> features;
};

/// The object's global symbols start with `prefix`. `target` may be foreign.
Standalone make_standalone(model::ModelPlan plan, size_t input_count, const records::RecordStore& store,
                           const Target& target, const std::string& prefix);

}  // namespace lw::exporter
