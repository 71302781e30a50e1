#include "session/thread_pool.h"

#include <atomic>
#include <exception>
#include <thread>

#include "base/error.h"

namespace lw {
namespace {

struct Jobs {
  const std::function<void(std::size_t)>* job;
  const std::function<void()>* between_jobs;
  std::thread::id caller = std::this_thread::get_id();
  std::atomic<bool> failed = false;
  std::exception_ptr failure;
};

/// An exception must not cross the pool, which is C.
void run_job(void* closure, int64_t index, int /*worker*/) noexcept {
  Jobs& jobs = *static_cast<Jobs*>(closure);
  if (jobs.failed) return;
  try {
    if (*jobs.between_jobs && std::this_thread::get_id() == jobs.caller) (*jobs.between_jobs)();
    (*jobs.job)(static_cast<std::size_t>(index));
  } catch (...) {
    if (!jobs.failed.exchange(true)) jobs.failure = std::current_exception();
  }
}

}  // namespace

ThreadPool::ThreadPool(int threads) : pool_(lw_pool_create(threads), lw_pool_destroy) {
  if (!pool_) fail("out of memory: cannot make a pool of {} threads", threads);
}

void ThreadPool::for_each(std::size_t count, const std::function<void(std::size_t)>& job,
                          const std::function<void()>& between_jobs) const {
  Jobs jobs{.job = &job, .between_jobs = &between_jobs};
  lw_parallel_for(get(), static_cast<int64_t>(count), run_job, &jobs);
  if (jobs.failure) std::rethrow_exception(jobs.failure);
}

}  // namespace lw
