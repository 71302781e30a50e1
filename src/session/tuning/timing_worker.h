#pragma once

#include <memory>
#include <span>
#include <string_view>

#include "session/model/model_source.h"
#include "session/tuning/network_timer.h"
#include "support/base/worker_process.h"

// A GPU in exclusive mode serves one process at a time, and the worker that measures candidates must be that
// one. So the tuner never opens a GPU itself. It times whole models in another worker, before and after the
// search.

namespace lw::tuning {

/// The worker program's argument for this service.
inline constexpr std::string_view kNetworkService = "networks";

class TimingWorker {
 public:
  TimingWorker();

  /// This worker must outlive the timer.
  std::unique_ptr<NetworkTimer> make_timer(model::ModelSource source, Options options, engine::Choices first);
  /// Ends the process. The timers start another when they are next used.
  void release_device() { process_.stop(); }

 private:
  WorkerProcess process_;
  size_t timers_ = 0;
};

/// The whole of the worker program. Returns the exit status.
int serve_network_timings(std::span<char* const> arguments);

}  // namespace lw::tuning
