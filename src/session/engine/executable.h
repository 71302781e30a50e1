#pragma once

#include <memory>
#include <vector>

#include "compiler/codegen/cpu/network.h"
#include "compiler/schedule/step.h"
#include "session/engine/memory_map.h"
#include "session/engine/thread_pool.h"
#include "session/model/model.h"

namespace lw::engine {

/// How one task is run.
struct Choice {
  size_t variant = 0;
  Schedule schedule;
  /// Whether it comes from the database.
  bool tuned = false;
};

/// What a kernel has made of a call's constants.
struct Prepared {
  Prepared() = default;
  Prepared(const Prepared&) = delete;
  Prepared& operator=(const Prepared&) = delete;
  /// Frees its own part of `memory`, whose other parts another session may still use.
  ~Prepared() {
    if (!buffers.empty() && memory.use_count() > 1) discard(buffers.front(), bytes);
  }

  size_t bytes = 0;
  std::vector<void*> buffers;
  std::shared_ptr<void> memory;
  /// Held so that no other array takes the addresses by which this is found.
  std::vector<Array> constants;
};

class DeviceCode;

/// A plan with machine code for its tasks. Runners only read it.
struct Executable {
  model::ModelPlan source;
  std::shared_ptr<const ThreadPool> pool;
  /// One for each task.
  std::vector<Choice> choices;

  /// Null for a CPU, which has the members below instead.
  std::shared_ptr<const DeviceCode> device;

  /// One for each task.
  std::vector<codegen::Kernel> kernels;
  /// One for each call. Null where the kernel prepares nothing, or its constants arrive with the inputs.
  std::vector<std::shared_ptr<const Prepared>> prepared;
  MemoryMap memory;
  /// Makes all the calls of `memory`.
  codegen::Network network;

  [[nodiscard]] const graph::Plan& plan() const { return source.plan; }
  [[nodiscard]] const Computation& computation(size_t task) const {
    return plan().tasks[task].task.variants[choices[task].variant];
  }
};

/// Whether a call's kernel has buffers to prepare from something that only a run supplies.
bool prepares_from_inputs(const Executable& executable, const graph::Call& call,
                          const lower::Signature& signature);

/// Null unless the operand lies in Space::Constant.
void* constant_address(const graph::Plan& plan, const graph::Operand& operand);

/// Throws Error, naming the call's task and nodes.
[[noreturn]] void fail_in(const graph::Plan& plan, size_t call, std::string_view reason);

/// Rounds a buffer's size up, so that the next one in its block is aligned too.
size_t padded(size_t bytes);

}  // namespace lw::engine
