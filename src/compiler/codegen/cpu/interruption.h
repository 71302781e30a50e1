#pragma once

#include <atomic>
#include <set>
#include <stop_token>

#include "base/interrupt.h"
#include "codegen/cpu/abi.h"
#include "lower/stmt.h"

// Generated code is interrupted by a fault that another thread reports. A network makes no call after a
// fault, and a kernel looks for one in each iteration of its longest loops.

namespace lw {

/// The loops that store so many times in all that they may take a good part of a second. Most kernels have
/// none.
std::set<const For*> long_loops(const Body& body);

/// While it lives, an interrupt of this thread ends the run that has `state`. Call `stop_if_interrupted`
/// before looking at the fault.
class InterruptibleRun {
 public:
  explicit InterruptibleRun(RunState& state) : callback_(stop_token(), ReportFault{&state}) {}

 private:
  struct ReportFault {
    void operator()() const { std::atomic_ref(state->fault.extent).store(-1); }
    RunState* state;
  };

  std::stop_callback<ReportFault> callback_;
};

}  // namespace lw
