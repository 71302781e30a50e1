#pragma once

#include <cstddef>
#include <functional>
#include <memory>

#include "support/runtime/thread_pool.h"

namespace lw::engine {

/// Owns a pool of the runtime.
class ThreadPool {
 public:
  explicit ThreadPool(int threads);

  [[nodiscard]] lw_pool* get() const { return pool_.get(); }
  [[nodiscard]] int threads() const { return lw_pool_threads(get()); }

  /// Calls `job` for each index below `count`. After an exception no more jobs start, and it is rethrown.
  /// The jobs are parts of a compilation: each needs headroom, and stops when the caller is interrupted.
  void for_each(std::size_t count, const std::function<void(std::size_t)>& job) const;

 private:
  std::unique_ptr<lw_pool, decltype(&lw_pool_destroy)> pool_;
};

}  // namespace lw::engine
