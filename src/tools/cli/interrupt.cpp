#include "interrupt.h"

#include <atomic>
#include <csignal>
#include <ctime>

namespace lw::cli {
namespace {

std::atomic<std::time_t> first_request{0};

void on_signal(int number) {
  const std::time_t now = std::time(nullptr);
  std::time_t first = 0;
  // Tools such as timeout(1) send one request twice, so a prompt repeat does not insist.
  if (first_request.compare_exchange_strong(first, now) || now - first < 2) return;
  std::signal(number, SIG_DFL);
  std::raise(number);
}

}  // namespace

void catch_interrupts() {
  std::signal(SIGINT, on_signal);
  std::signal(SIGTERM, on_signal);
}

bool stop_requested() { return first_request != 0; }

}  // namespace lw::cli
