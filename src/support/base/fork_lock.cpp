#include "support/base/fork_lock.h"

#include <pthread.h>

#include <algorithm>
#include <atomic>
#include <chrono>
#include <thread>

namespace lw::inline base {
namespace {

constexpr int kForking = -1;

// Atomics and naps, since a child could not use a mutex or a condition variable that others were waiting on.

/// The threads that hold a lock, or kForking.
std::atomic<int> holders = 0;
std::atomic<int> waiting_forks = 0;
thread_local int depth = 0;

void nap() { std::this_thread::sleep_for(std::chrono::microseconds(100)); }

void hold() {
  if (depth++ > 0) return;
  for (int seen = holders;;) {
    if (seen == kForking) {
      nap();
      seen = holders;
    } else if (holders.compare_exchange_weak(seen, seen + 1)) {
      return;
    }
  }
}

void release() {
  if (--depth == 0) --holders;
}

/// A fork does not wait for its own thread, which may be in a signal handler.
int own_holds() { return std::min(depth, 1); }

void before_fork() {
  ++waiting_forks;
  for (int expected = own_holds(); !holders.compare_exchange_strong(expected, kForking);
       expected = own_holds())
    nap();
}

void after_fork_in_parent() {
  holders = own_holds();
  --waiting_forks;
}

void after_fork_in_child() {
  holders = own_holds();
  waiting_forks = 0;
}

[[maybe_unused]] const int kRegistered =
    pthread_atfork(before_fork, after_fork_in_parent, after_fork_in_child);

}  // namespace

ForkLock::ForkLock(Length length) {
  while (length == Length::Long && depth == 0 && waiting_forks > 0) nap();
  hold();
}

ForkLock::~ForkLock() { release(); }

void ForkSafeMutex::lock() {
  hold();
  mutex_.lock();
}

void ForkSafeMutex::unlock() {
  mutex_.unlock();
  release();
}

}  // namespace lw::inline base
