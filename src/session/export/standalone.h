#pragma once

#include <set>
#include <string>

#include "compiler/target/target.h"
#include "session/model/declared_plans.h"
#include "tuner/records/store.h"

namespace lw::exporter {

/// Networks that refer to nothing in this process, one for each plan of a model. The regions of an entry
/// point are the weights, the scratch memory, each input and each output.
struct Standalone {
  struct Network {
    std::string object;
    size_t workspace_offset = 0;
  };

  std::vector<Network> networks;
  /// What their kernels read of the constants, packed.
  std::string weights;
  /// Enough for any of them.
  size_t scratch_bytes = 0;
  /// The extensions whose instructions they have.
  std::set<std::string_view> features;
};

/// The objects' global symbols start with `prefix`. `target` may be foreign.
Standalone make_standalone(std::vector<model::DeclaredPlan> plans, const records::RecordStore& store,
                           const Target& target, const std::string& prefix);

}  // namespace lw::exporter
