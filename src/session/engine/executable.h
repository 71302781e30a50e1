#pragma once

#include <memory>
#include <vector>

#include "codegen/cpu/network.h"
#include "schedule/step.h"
#include "session/memory_map.h"
#include "session/model.h"
#include "session/thread_pool.h"

namespace lw {

/// How one task is run.
struct Choice {
  size_t variant = 0;
  Schedule schedule;
  /// Whether it comes from the database.
  bool tuned = false;
};

/// What a kernel has made of a call's constants.
struct Prepared {
  std::vector<void*> buffers;
  std::shared_ptr<void> memory;
  /// Held so that no other array takes the addresses by which this is found.
  std::vector<Array> constants;
};

class DeviceCode;

/// A plan with machine code for its tasks. Runners only read it.
struct Executable {
  ModelPlan source;
  std::shared_ptr<const ThreadPool> pool;
  /// One for each task.
  std::vector<Choice> choices;

  /// Null for a CPU, which has the members below instead.
  std::shared_ptr<const DeviceCode> device;

  /// One for each task.
  std::vector<Kernel> kernels;
  /// One for each call. Null where the kernel prepares nothing, or its constants arrive with the inputs.
  std::vector<std::shared_ptr<const Prepared>> prepared;
  MemoryMap memory;
  /// Makes all the calls of `memory`.
  Network network;

  [[nodiscard]] const Plan& plan() const { return source.plan; }
  [[nodiscard]] const Computation& computation(size_t task) const {
    return plan().tasks[task].task.variants[choices[task].variant];
  }
};

/// Whether a call's kernel has buffers to prepare from something that only a run supplies.
bool prepares_from_inputs(const Executable& executable, const Call& call, const Signature& signature);

/// Null unless the operand lies in Space::Constant.
void* constant_address(const Plan& plan, const Operand& operand);

/// Throws Error, naming the call's task and nodes.
[[noreturn]] void fail_in(const Plan& plan, size_t call, std::string_view reason);

/// Rounds a buffer's size up, so that the next one in its block is aligned too.
size_t padded(size_t bytes);

}  // namespace lw
