#pragma once

#include "support/base/worker_process.h"
#include "tools/autotune/costs/kernel_protocol.h"

namespace loopwright::autotune {

/// The asking end of a worker that runs device kernels.
class KernelWorker {
 public:
  KernelWorker(InterruptCheck check_interrupt, const lw::WorkerMemory* memory);

  /// Takes the time that it waits from `time_left`. After a fault, a crash, a time-out or an interrupt the
  /// process is gone, and the next request starts another.
  Reply ask(Request request, Seconds& time_left);
  /// For DescribeDevice and OpenDevice, which no configuration can help. Throws Error if they fail.
  lw::driver::DeviceInfo reach_device(Request request);

  [[nodiscard]] bool running() const { return running_; }
  /// Says how the process ended.
  std::string stop();

 private:
  Reply await_reply(Seconds& time_left);

  InterruptCheck check_interrupt_;
  lw::WorkerProcess process_;
  bool running_ = false;
};

}  // namespace loopwright::autotune
