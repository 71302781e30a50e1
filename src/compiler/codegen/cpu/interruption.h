#pragma once

#include <atomic>
#include <set>
#include <stop_token>

#include "compiler/codegen/cpu/abi.h"
#include "compiler/lower/stmt.h"
#include "support/base/interrupt.h"

// Generated code is interrupted by a fault that another thread reports. A network makes no call after a
// fault, and a kernel looks for one in each iteration of its longest loops.

namespace lw::codegen {

/// The loops that store so many times in all that they may take a good part of a second. Most kernels have
/// none.
std::set<const lower::For*> long_loops(const lower::Body& body);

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

}  // namespace lw::codegen
