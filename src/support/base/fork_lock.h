#pragma once

#include <cstdint>
#include <mutex>

// The child of a fork has only the thread that forked. Whatever another thread had locked or half done stays
// so for good. A fork therefore waits until no other thread is in the middle of such work.

namespace lw::inline base {

/// Holds off forks by other threads while it lives. Locks nest, and any number of threads may hold one.
/// Never call the user's code under one: it may wait for the forking thread, as for Python's interpreter
/// lock.
class ForkLock {
 public:
  /// A long lock lets a fork that is already waiting go first, or a series of them could starve it. A thread
  /// that works for another holder must take only brief ones, since the fork waits for that holder.
  enum class Length : std::uint8_t { Brief, Long };

  explicit ForkLock(Length length = Length::Brief);
  ForkLock(const ForkLock&) = delete;
  ForkLock& operator=(const ForkLock&) = delete;
  ~ForkLock();
};

/// A mutex that the child of a fork never finds locked. It counts as a brief ForkLock.
class ForkSafeMutex {
 public:
  void lock();
  void unlock();

 private:
  std::mutex mutex_;
};

}  // namespace lw::inline base
