#include "support/base/helper_thread.h"

#include <pthread.h>

#include <chrono>
#include <cstdint>
#include <future>

#include "loopwright/internal/interrupt.h"
#include "support/base/error.h"
#include "support/base/headroom.h"
#include "support/base/interrupt.h"

namespace lw::inline base {
namespace {

constexpr std::size_t kEnoughStackBytes = std::size_t{7} << 20;
constexpr std::chrono::milliseconds kPollInterval(50);

/// Only the outermost call measures the stack: its measure allows for all the calls inside it.
thread_local bool is_stack_checked = false;

class CheckedStack {
 public:
  CheckedStack() = default;
  CheckedStack(const CheckedStack&) = delete;
  CheckedStack& operator=(const CheckedStack&) = delete;
  ~CheckedStack() { is_stack_checked = outer_; }

 private:
  bool outer_ = std::exchange(is_stack_checked, true);
};

/// 0 if it is not known, as on a coroutine's stack.
std::size_t stack_left() {
  pthread_attr_t attributes;
  if (pthread_getattr_np(pthread_self(), &attributes) != 0) return 0;
  void* lowest = nullptr;
  std::size_t size = 0;
  pthread_attr_getstack(&attributes, &lowest, &size);
  pthread_attr_destroy(&attributes);
  const auto left =
      reinterpret_cast<std::uintptr_t>(__builtin_frame_address(0)) - reinterpret_cast<std::uintptr_t>(lowest);
  return left <= size ? left : 0;
}

/// The standard library's threads cannot be given a stack size.
bool start_thread(pthread_t& thread, std::packaged_task<void()>& task) {
  pthread_attr_t attributes;
  pthread_attr_init(&attributes);
  pthread_attr_setstacksize(&attributes, kThreadStackBytes);
  const auto call = [](void* argument) -> void* {
    (*static_cast<std::packaged_task<void()>*>(argument))();
    return nullptr;
  };
  const int error = pthread_create(&thread, &attributes, call, &task);
  pthread_attr_destroy(&attributes);
  return error == 0;
}

/// Returns false, and does nothing, if no thread can be started.
bool call_on_helper(const std::function<void()>& work) {
  std::stop_source stop;
  std::packaged_task<void()> task([&work, token = stop.get_token()] {
    const CheckedStack checked;
    const StopTokenScope stoppable(token);
    work();
  });
  std::future<void> done = task.get_future();
  pthread_t thread{};
  if (!has_room_for_threads(1) || !start_thread(thread, task)) return false;
  try {
    while (done.wait_for(kPollInterval) != std::future_status::ready) poll_interrupts();
  } catch (...) {
    stop.request_stop();
    pthread_join(thread, nullptr);
    throw;
  }
  pthread_join(thread, nullptr);
  done.get();
  return true;
}

}  // namespace

void detail::call_with_enough_stack(const std::function<void()>& work) {
  if (is_stack_checked || stack_left() >= kEnoughStackBytes) {
    const CheckedStack checked;
    work();
  } else if (!call_on_helper(work)) {
    fail(
        "out of memory or threads: this thread's stack of {} KB is too small to compile on, and no other can "
        "start",
        stack_left() >> 10U);
  }
}

void detail::call_interruptibly(const std::function<void()>& work) {
  if (watches_for_interrupts() && call_on_helper(work)) return;
  // The work may take locks, under which the user's check must not run.
  const loopwright::internal::InterruptScope unwatched({});
  work();
}

}  // namespace lw::inline base
