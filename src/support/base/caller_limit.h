#pragma once

#include <sys/types.h>
#include "support/base/fork_lock.h"

namespace lw::inline base {

/// A counting semaphore for which the child of a fork does not count its parent's threads.
class CallerLimit {
 public:
  explicit CallerLimit(unsigned most) : most_(most) {}

  class Place {
   public:
    /// Waits for a place to be free. An interrupt ends the wait.
    explicit Place(CallerLimit& limit);
    Place(const Place&) = delete;
    Place& operator=(const Place&) = delete;
    ~Place();

   private:
    CallerLimit& limit_;
  };

 private:
  bool try_enter();

  unsigned most_;
  ForkSafeMutex mutex_;
  pid_t process_ = 0;
  unsigned taken_ = 0;
};

}  // namespace lw::inline base
