#pragma once

// How the Python package lets Ctrl-C stop long work. This is no part of the stable interface.

#include <functional>

#include "loopwright/export.h"

namespace loopwright::internal {

/// While it lives, a compilation or a long run that this thread starts moves to another thread, and this one
/// calls `check` every 50 ms. What `check` throws stops the work and goes to the caller. Scopes nest, and the
/// innermost counts. An empty `check` turns this off.
class LOOPWRIGHT_API InterruptScope {
 public:
  explicit InterruptScope(std::function<void()> check);
  InterruptScope(const InterruptScope&) = delete;
  InterruptScope& operator=(const InterruptScope&) = delete;
  ~InterruptScope();

 private:
  std::function<void()> check_;
  const std::function<void()>* outer_;
};

/// Stops all compiling in the background, for a process that is about to exit.
LOOPWRIGHT_API void stop_background_work();

}  // namespace loopwright::internal
