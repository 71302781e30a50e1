#include "support/base/caller_limit.h"
#include <unistd.h>
#include <thread>
#include <utility>
#include "support/base/interrupt.h"

namespace lw::inline base {

bool CallerLimit::try_enter() {
  const pid_t process = getpid();
  const std::lock_guard lock(mutex_);
  if (std::exchange(process_, process) != process) taken_ = 0;
  if (taken_ == most_) return false;
  ++taken_;
  return true;
}

CallerLimit::Place::Place(CallerLimit& limit) : limit_(limit) {
  // It polls, since the child of a fork could not use a condition variable that its parent waited on.
  while (!limit.try_enter()) {
    poll_interrupts();
    std::this_thread::sleep_for(std::chrono::microseconds(200));
  }
}

CallerLimit::Place::~Place() {
  const std::lock_guard lock(limit_.mutex_);
  if (limit_.taken_ > 0) --limit_.taken_;
}

}  // namespace lw::inline base
