#include "tuner/measure/serve.h"

#include <malloc.h>
#include <unistd.h>

#include <algorithm>
#include <cstdio>
#include <list>
#include <map>

#include "support/base/error.h"
#include "support/base/first_line.h"
#include "tuner/measure/trial_runner.h"

namespace lw::measure {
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
    // A runner goes back into the cache only if the trial leaves it in order.
    std::list<TrialRunner> active;
    const auto cached = std::ranges::find(runners_, trial.problem, &TrialRunner::problem);
    if (cached != runners_.end()) active.splice(active.begin(), runners_, cached);
    try {
      if (active.empty()) active.emplace_back(trial, services_);
      Measurement measurement = active.front().measure(trial);
      if (active.front().is_sound()) runners_.splice(runners_.begin(), active);
      trim_cache();
      return measurement;
    } catch (const std::exception& error) {
      return {.verdict = Measurement::Verdict::Unmeasurable,
              .failure = std::string(first_line(error.what()))};
    }
  }

  void trim_cache() {
    size_t bytes = 0;
    for (const TrialRunner& runner : runners_) bytes += runner.bytes();
    for (; bytes > kCachedBytes && runners_.size() > 1; runners_.pop_back()) bytes -= runners_.back().bytes();
  }

  Channel parent_;
  WorkerServices services_;
  Phase phase_;
  std::map<int, std::shared_ptr<lw_pool>> pools_;
  /// The most recently used comes first.
  std::list<TrialRunner> runners_;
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

}  // namespace lw::measure
