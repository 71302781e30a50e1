#include "measure/serve.h"

#include <malloc.h>
#include <unistd.h>

#include <algorithm>
#include <cstdio>
#include <list>
#include <map>

#include "base/error.h"
#include "base/first_line.h"
#include "measure/judge.h"

namespace lw {
namespace {

/// Beyond this, the tasks that have waited longest lose their data and their reference.
constexpr size_t kCachedBytes = size_t{1} << 30;

/// Each trial packs weights into new buffers, and fresh pages cost more than the packing does.
void keep_freed_memory() {
  mallopt(M_MMAP_THRESHOLD, 32 << 20);
  mallopt(M_TRIM_THRESHOLD, 256 << 20);
}

class Server {
 public:
  Server(std::span<char* const> arguments, const Lowering& lower)
      : parent_(connect_to_parent(arguments)),
        services_{.lower = lower,
                  .announce = [this](Phase phase) { announce(std::move(phase)); },
                  .abandon = [this](const std::string& cause) { abandon(cause); },
                  .pool = [this](int threads) { return pool_of(threads); }} {}

  void serve() {
    while (!parent_.closed()) {
      if (const std::optional<Message> message = parent_.receive(std::chrono::hours(1))) {
        parent_.send(encode(WorkerReport(measure(decode_trial(*message)))));
      }
    }
  }

 private:
  void announce(Phase phase) {
    phase_ = std::move(phase);
    parent_.send(encode(WorkerReport(phase_)));
  }

  [[noreturn]] void abandon(const std::string& cause) {
    phase_.activity += fmt::format(" ({})", cause);
    announce(phase_);
    _exit(1);
  }

  lw_pool* pool_of(int threads) {
    std::shared_ptr<lw_pool>& pool = pools_[threads];
    if (!pool) pool.reset(lw_pool_create(threads), lw_pool_destroy);
    if (!pool) fail("out of memory: cannot make a pool of {} threads", threads);
    return pool.get();
  }

  Measurement measure(const Trial& trial) {
    // A judge goes back into the cache only if the trial leaves it in order.
    std::list<Judge> active;
    const auto cached = std::ranges::find(judges_, trial.problem, &Judge::problem);
    if (cached != judges_.end()) active.splice(active.begin(), judges_, cached);
    try {
      if (active.empty()) active.emplace_back(trial, services_);
      Measurement measurement = active.front().measure(trial);
      if (active.front().is_sound()) judges_.splice(judges_.begin(), active);
      trim_cache();
      return measurement;
    } catch (const std::exception& error) {
      return {.verdict = Measurement::Verdict::Unmeasurable,
              .failure = std::string(first_line(error.what()))};
    }
  }

  void trim_cache() {
    size_t bytes = 0;
    for (const Judge& judge : judges_) bytes += judge.bytes();
    for (; bytes > kCachedBytes && judges_.size() > 1; judges_.pop_back()) bytes -= judges_.back().bytes();
  }

  Channel parent_;
  WorkerServices services_;
  Phase phase_;
  std::map<int, std::shared_ptr<lw_pool>> pools_;
  /// The most recently used comes first.
  std::list<Judge> judges_;
};

}  // namespace

int serve_measurements(std::span<char* const> arguments, const Lowering& lower) {
  keep_freed_memory();
  try {
    Server(arguments, lower).serve();
    return 0;
  } catch (const std::exception& error) {
    fmt::print(stderr, "error: {}\n", error.what());
    return 1;
  }
}

}  // namespace lw
