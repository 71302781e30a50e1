#pragma once

#include <nanobind/nanobind.h>
#include <unistd.h>

#include "loopwright/internal/interrupt.h"

namespace lw::python {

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

  nanobind::gil_scoped_release released_;
  loopwright::internal::InterruptScope scope_{run_signal_handlers};
};

}  // namespace lw::python
