#include "support/base/background.h"

#include <unistd.h>

#include <cstdlib>
#include <deque>
#include <list>
#include <mutex>
#include <thread>
#include "loopwright/internal/interrupt.h"
#include "support/base/fork_lock.h"
#include "support/base/interrupt.h"

namespace lw::inline base {

struct Background::State {
  void work() {
    const std::stop_token token = stopping.get_token();
    const StopTokenScope stoppable(token);
    while (const std::function<void()> job = next()) {
      try {
        job();
      } catch (const std::exception&) {  // NOLINT(bugprone-empty-catch): nobody waits for a result.
      }
    }
  }

  /// Empty once there is none, and the thread is then as good as gone.
  std::function<void()> next() {
    const std::lock_guard lock(mutex);
    if (jobs.empty() || stopping.stop_requested()) {
      working_in = 0;
      return {};
    }
    std::function<void()> job = std::move(jobs.front());
    jobs.pop_front();
    return job;
  }

  /// It polls, since the child of a fork could not use a condition variable that its parent waited on.
  void wait() {
    const auto is_working = [&] {
      const std::lock_guard lock(mutex);
      return working_in == getpid();
    };
    while (is_working()) std::this_thread::sleep_for(std::chrono::milliseconds(1));
  }

  void stop() {
    stopping.request_stop();
    wait();
  }

  ForkSafeMutex mutex;
  std::deque<std::function<void()>> jobs;
  /// The process in which a thread is at work; 0 if none is.
  pid_t working_in = 0;
  std::stop_source stopping;
};

namespace {

/// Those that have had a job. A job must not outlive the static objects that it uses.
class ExitWatch {
 public:
  static ExitWatch& get() {
    static auto* const watch = new ExitWatch;
    return *watch;
  }

  void add(const std::shared_ptr<Background::State>& state) {
    const std::lock_guard lock(mutex_);
    std::erase_if(states_, [&](const auto& known) { return known.expired() || known.lock() == state; });
    states_.push_back(state);
  }

  static void stop_all() {
    const auto states = [] {
      const std::lock_guard lock(get().mutex_);
      return get().states_;
    }();
    for (const std::weak_ptr<Background::State>& known : states) {
      if (const std::shared_ptr<Background::State> state = known.lock()) state->stop();
    }
  }

 private:
  ExitWatch() { std::atexit(stop_all); }

  ForkSafeMutex mutex_;
  std::list<std::weak_ptr<Background::State>> states_;
};

/// A job may be the first to use a static object, which is then destroyed before the handler of `atexit`
/// runs. The exiting thread's own objects are destroyed before any static one.
struct MainThreadWatch {
  ~MainThreadWatch() {
    if (gettid() == getpid()) ExitWatch::stop_all();
  }
};

/// A library is mostly loaded by the main thread.
[[gnu::constructor]] void watch_loading_thread() { thread_local const MainThreadWatch watch; }

}  // namespace

Background::Background() : state_(std::make_shared<State>()) {}

Background::~Background() { state_->stop(); }

void Background::post(std::function<void()> job) {
  const ForkLock whole;
  ExitWatch::get().add(state_);
  const std::lock_guard lock(state_->mutex);
  state_->jobs.push_back(std::move(job));
  if (state_->working_in == getpid()) return;
  try {
    std::thread([state = state_] { state->work(); }).detach();
    state_->working_in = getpid();
  } catch (const std::system_error&) {
    state_->jobs.clear();
  }
}

void Background::stop() { state_->stop(); }

void Background::finish() const { state_->wait(); }

}  // namespace lw::inline base

void loopwright::internal::stop_background_work() { lw::ExitWatch::stop_all(); }
