#include "support/base/fork_lock.h"

#include <gtest/gtest.h>
#include <sys/wait.h>
#include <unistd.h>

#include <atomic>
#include <functional>
#include <latch>
#include <thread>

namespace lw::inline base {
namespace {

bool holds_in_a_child(const std::function<bool()>& check) {
  const pid_t child = fork();
  if (child == 0) {
    alarm(60);
    _exit(check() ? 0 : 1);
  }
  int status = -1;
  waitpid(child, &status, 0);
  return status == 0;
}

TEST(ForkLock, AChildNeverSeesWorkHalfDone) {
  ForkSafeMutex mutex;
  std::atomic<bool> is_half_done = false;
  std::latch started(1);
  const std::jthread worker([&](const std::stop_token& stop) {
    started.count_down();
    while (!stop.stop_requested()) {
      const ForkLock work(ForkLock::Length::Long);
      const std::lock_guard lock(mutex);
      is_half_done = true;
      std::this_thread::sleep_for(std::chrono::milliseconds(1));
      is_half_done = false;
    }
  });
  started.wait();
  for (int round = 0; round < 20; ++round) {
    ASSERT_TRUE(holds_in_a_child([&] {
      const ForkLock work(ForkLock::Length::Long);
      const std::lock_guard lock(mutex);
      return !is_half_done;
    }));
  }
}

TEST(ForkLock, AHolderMayForkItself) {
  const ForkLock lock;
  EXPECT_TRUE(holds_in_a_child([] { return true; }));
}

}  // namespace
}  // namespace lw::inline base
