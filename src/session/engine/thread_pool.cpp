#include "session/engine/thread_pool.h"

#include <atomic>
#include <exception>

#include "support/base/error.h"
#include "support/base/headroom.h"
#include "support/base/interrupt.h"

namespace lw::engine {
namespace {

struct Jobs {
  const std::function<void(std::size_t)>* job;
  std::stop_token token = stop_token();
  std::atomic<bool> failed = false;
  std::exception_ptr failure;
};

/// An exception must not cross the pool, which is C.
void run_job(void* closure, int64_t index, int /*worker*/) noexcept {
  Jobs& jobs = *static_cast<Jobs*>(closure);
  if (jobs.failed) return;
  try {
    const StopTokenScope stoppable(jobs.token);
    require_headroom();
    stop_if_interrupted();
    (*jobs.job)(static_cast<std::size_t>(index));
  } catch (...) {
    if (!jobs.failed.exchange(true)) jobs.failure = std::current_exception();
  }
}

}  // namespace

ThreadPool::ThreadPool(int threads) : pool_(lw_pool_create(threads), lw_pool_destroy) {
  if (!pool_) fail("out of memory: cannot make a pool of {} threads", threads);
}

void ThreadPool::for_each(std::size_t count, const std::function<void(std::size_t)>& job) const {
  Jobs jobs{.job = &job};
  const bool uses_workers = count > 1 && has_room_for_threads(threads());
  lw_parallel_for(uses_workers ? get() : nullptr, static_cast<int64_t>(count), run_job, &jobs);
  if (jobs.failure) std::rethrow_exception(jobs.failure);
}

}  // namespace lw::engine
