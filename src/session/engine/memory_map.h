#pragma once

#include <vector>

#include "compiler/codegen/cpu/call_site.h"
#include "frontend/graph/plan.h"

namespace lw::engine {

struct Executable;

/// A block of memory that calls refer to by offsets.
struct Region {
  /// Space::Arena stands for all of a caller's scratch memory, and Space::Constant for prepared buffers too.
  graph::Operand::Space space;
  /// Of the input or output.
  size_t index = 0;
  /// For Space::Constant, where it starts.
  void* constant = nullptr;

  friend auto operator<=>(const Region&, const Region&) = default;
};

/// Where every buffer of every call lies.
struct MemoryMap {
  std::vector<Region> regions;
  std::vector<codegen::CallSite> calls;
  /// The calls whose constants arrive with the inputs. Each caller prepares those for itself.
  std::vector<size_t> prepared_from_inputs;
  // A caller's scratch memory holds the arena, the workspace, and what it prepares.
  size_t workspace_offset = 0;
  size_t scratch_bytes = 0;
};

/// The executable has its kernels and prepared constants.
MemoryMap map_memory(const Executable& executable);

}  // namespace lw::engine
