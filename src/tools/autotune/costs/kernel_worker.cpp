#include "tools/autotune/costs/kernel_worker.h"

#include <utility>

#include "support/base/worker_program.h"
#include "tools/autotune/costs/deadline.h"
#include "tools/autotune/costs/kernel_server.h"

namespace loopwright::autotune {
namespace {

/// A driver can take many seconds to wake a machine's GPUs.
constexpr Seconds kTimeToReachDevice = std::chrono::minutes(2);

}  // namespace

KernelWorker::KernelWorker(InterruptCheck check_interrupt, const lw::WorkerMemory* memory)
    : check_interrupt_(std::move(check_interrupt)),
      process_(lw::worker_program(), {std::string(kKernelService)}, memory) {}

Reply KernelWorker::ask(Request request, Seconds& time_left) {
  process_.send(encode(std::move(request)));
  running_ = true;
  try {
    Reply reply = await_reply(time_left);
    if (reply.status == Reply::Status::Fault) stop();
    reply.message.erase(reply.message.find_last_not_of(" \r\n") + 1);
    return reply;
  } catch (...) {
    stop();
    throw;
  }
}

Reply KernelWorker::await_reply(Seconds& time_left) {
  const Deadline deadline(time_left, check_interrupt_);
  do {
    if (const std::optional<lw::Message> message = process_.receive(deadline.next_slice())) {
      time_left = deadline.left();
      return decode_reply(*message);
    }
    if (process_.has_ended()) return {Reply::Status::Crash, stop()};
  } while (deadline.left() > Seconds(0));
  stop();
  return {Reply::Status::Timeout};
}

lw::driver::DeviceInfo KernelWorker::reach_device(Request request) {
  Seconds time_left = kTimeToReachDevice;
  const Reply reply = ask(std::move(request), time_left);
  if (reply.status == Reply::Status::Done) return reply.device;
  stop();
  if (reply.status == Reply::Status::Crash)
    lw::fail("the device's driver crashed as it started: {}", reply.message);
  if (reply.status == Reply::Status::Timeout) {
    lw::fail("the device's driver did not start within {:g} s", kTimeToReachDevice.count());
  }
  throw lw::Error(reply.message);
}

std::string KernelWorker::stop() {
  running_ = false;
  return process_.stop();
}

}  // namespace loopwright::autotune
