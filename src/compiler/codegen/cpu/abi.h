#pragma once

#include <array>
#include <cstdint>

#include "compiler/ir/open_sizes.h"
#include "support/runtime/thread_pool.h"

namespace lw::codegen {

/// Where generated code reports an index that is out of range. It carries on with 0 in that index's place.
struct Fault {
  /// Stays 0 while all is well.
  std::int64_t extent = 0;
  std::int64_t index = 0;
};

/// What one run's kernels share. session/export/library.c.in repeats the layout of `fault`.
struct RunState {
  Fault fault;
  /// By slot.
  std::array<std::int64_t, kMaxOpenSizes> open_sizes{};
};

using EntryPoint = void(void* const* buffers, void* workspace, lw_pool* pool, RunState* state);

/// Runs a whole network. Returns how many calls succeeded: all, unless the next one has reported a fault.
using NetworkEntryPoint = std::int64_t(void* const* regions, void* workspace, lw_pool* pool, RunState* state);

inline constexpr const char* kNetworkSymbol = "run_network";
inline constexpr const char* kPrepareSymbol = "prepare";
inline constexpr const char* kRunSymbol = "run";
inline constexpr const char* kParallelForSymbol = "lw_parallel_for";

}  // namespace lw::codegen
