#pragma once

#include <gtest/gtest.h>

#include <functional>

#include "compiler/ir/computation.h"
#include "compiler/lower/program.h"
#include "compiler/schedule/step.h"
#include "compiler/target/target.h"

namespace lw::testing {

/// The element of an input at an offset.
using Filler = std::function<Scalar(const Tensor& input, int64_t offset)>;

/// Integers from -4 to 4, on which floating-point arithmetic is exact in any order.
Scalar small_integer(const Tensor& input, int64_t offset);

struct CheckOptions {
  Filler fill = small_integer;
  /// The error allowed in an element, as a share of it, and besides.
  double relative_error = 0;
  double absolute_error = 0;
  Target target = find_target("host", 2);
  /// Whether offsets are checked in unrolled vector code, which is slow to compile, or in the plain loops.
  bool checks_unrolled_code = false;
  /// A GPU's code is slow to compile, so it runs once: with every offset checked, or with none.
  bool checks_gpu_bounds = false;
  /// Changes a GPU's program before it is compiled.
  std::function<void(lower::Program&)> tamper;
};

/// Compiles and runs a scheduled computation, and compares every output with the interpreter's, the gaps
/// between strided elements included. It runs with a guard page before each buffer, then with one after,
/// and then with every offset checked, which covers the buffers on the stack and inside the workspace.
::testing::AssertionResult matches_interpreter(const Computation& computation, const Schedule& schedule,
                                               const CheckOptions& options = {});

/// The same, from text.
::testing::AssertionResult matches_interpreter(std::string_view computation, std::string_view schedule,
                                               const CheckOptions& options = {});

}  // namespace lw::testing
