#pragma once

#include <functional>
#include <memory>

namespace lw::inline base {

/// Does jobs one after another, on a thread that exists only while there are any. A job may be interrupted
/// (support/base/interrupt.h) or never start: when this is destroyed, when the process exits, and in the
/// child of a fork.
class Background {
 public:
  Background();
  Background(const Background&) = delete;
  Background& operator=(const Background&) = delete;
  ~Background();

  /// What a job throws is dropped.
  void post(std::function<void()> job);
  /// Interrupts the job in hand and waits for it. No other ever starts.
  void stop();
  /// Waits until no job is left.
  void finish() const;

  struct State;

 private:
  std::shared_ptr<State> state_;
};

}  // namespace lw::inline base
