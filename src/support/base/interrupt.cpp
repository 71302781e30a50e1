#include "support/base/interrupt.h"

#include <utility>

#include "loopwright/internal/interrupt.h"

namespace lw::inline base {
namespace {

thread_local const std::stop_token* current_token = nullptr;
thread_local const std::function<void()>* current_check = nullptr;

}  // namespace

const std::stop_token& stop_token() {
  static const std::stop_token none;
  return current_token != nullptr ? *current_token : none;
}

void stop_if_interrupted() {
  if (current_token != nullptr && current_token->stop_requested()) throw Interrupted();
}

StopTokenScope::StopTokenScope(const std::stop_token& token) : outer_(std::exchange(current_token, &token)) {}

StopTokenScope::~StopTokenScope() { current_token = outer_; }

bool watches_for_interrupts() { return current_check != nullptr && *current_check; }

void poll_interrupts() {
  stop_if_interrupted();
  if (watches_for_interrupts()) (*current_check)();
}

}  // namespace lw::inline base

namespace loopwright::internal {

InterruptScope::InterruptScope(std::function<void()> check)
    : check_(std::move(check)), outer_(std::exchange(lw::current_check, &check_)) {}

InterruptScope::~InterruptScope() { lw::current_check = outer_; }

}  // namespace loopwright::internal
