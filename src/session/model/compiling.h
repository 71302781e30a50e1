#pragma once

#include <new>
#include <optional>
#include <string_view>

#include "compiler/target/gpu_target.h"
#include "support/base/error.h"
#include "support/base/fork_lock.h"
#include "support/base/headroom.h"
#include "support/base/helper_thread.h"

namespace lw::model {

/// Calls `work`, which reads, plans or compiles a model for the target of this name. The work has enough
/// stack, an interrupt stops it, a fork waits for it, and a lack of memory is an Error. Calls nest.
template <typename Work>
auto compiling(std::string_view target, Work work) {
  const auto guarded = [&] {
    require_headroom();
    // A GPU's driver may fork as it compiles, and would wait for itself. A child cannot use a GPU in any
    // case.
    std::optional<ForkLock> lock;
    if (!names_gpu(target)) lock.emplace(ForkLock::Length::Long);
    return work();
  };
  try {
    return interruptibly([&] { return with_enough_stack(guarded); });
  } catch (const std::bad_alloc&) {
    fail("out of memory while compiling");
  }
}

}  // namespace lw::model
