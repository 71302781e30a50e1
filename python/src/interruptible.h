#pragma once

#include <nanobind/nanobind.h>
#include <unistd.h>

#include "loopwright/internal/interrupt.h"

namespace lw::python {

/// Python ends a daemon thread that asks for the GIL during exit by unwinding it, which a destructor would
/// turn into an abort. This one waits for the end of the process instead.
class ReleasedGil {
 public:
  ReleasedGil() = default;
  ReleasedGil(const ReleasedGil&) = delete;
  ReleasedGil& operator=(const ReleasedGil&) = delete;
  ~ReleasedGil() {
    try {
      PyEval_RestoreThread(state_);
    } catch (...) {
      for (;;) pause();
    }
  }

 private:
  PyThreadState* state_ = PyEval_SaveThread();
};

/// For a call that may take long. It releases the GIL, but lets Python's signal handlers run meanwhile, so
/// that Ctrl-C stops the call with KeyboardInterrupt.
class Interruptible {
  static void run_signal_handlers() {
    // Only the main thread has handlers, and a daemon thread that took the GIL as Python exits would be
    // killed.
    if (gettid() != getpid()) return;
    const nanobind::gil_scoped_acquire held;
    if (PyErr_CheckSignals() != 0) throw nanobind::python_error();
  }

  ReleasedGil released_;
  loopwright::internal::InterruptScope scope_{run_signal_handlers};
};

}  // namespace lw::python
