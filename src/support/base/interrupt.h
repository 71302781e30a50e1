#pragma once

#include <exception>
#include <stop_token>

// Long work runs on a helper thread (support/base/helper_thread.h) while its caller watches for an interrupt.
// The caller then asks the work to stop, and waits for it to unwind.

namespace lw::inline base {

/// Unwinds work that was asked to stop. It is no Error, so that nothing takes it for a refusal and goes on.
struct Interrupted : std::exception {};

/// By which this thread's work is asked to stop. It is empty if nobody can.
const std::stop_token& stop_token();

/// Throws Interrupted if this thread's work has been asked to stop. It is cheap, and safe under any lock.
void stop_if_interrupted();

/// Gives this thread another's token, while it does a part of that one's work.
class StopTokenScope {
 public:
  /// `token` must outlive this.
  explicit StopTokenScope(const std::stop_token& token);
  StopTokenScope(const StopTokenScope&) = delete;
  StopTokenScope& operator=(const StopTokenScope&) = delete;
  ~StopTokenScope();

 private:
  const std::stop_token* outer_;
};

/// Whether this thread has an InterruptScope.
bool watches_for_interrupts();

/// For a thread that waits: `stop_if_interrupted`, and then the check of its InterruptScope, which is the
/// user's code.
void poll_interrupts();

}  // namespace lw::inline base
