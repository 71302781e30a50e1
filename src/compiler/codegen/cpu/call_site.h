#pragma once

#include <string>
#include <vector>
#include "compiler/ir/expr.h"

namespace lw::codegen {

/// A place in one of the regions of memory whose starts a network's entry point is given.
struct Address {
  std::size_t region;
  /// In bytes.
  std::size_t offset;
  /// The bytes by which it moves on with each step of a repeated call.
  std::size_t step = 0;
};

/// One of the calls that a network makes.
struct CallSite {
  std::size_t kernel;
  /// Its arguments, then its prepared buffers.
  std::vector<Address> buffers;
  /// How often it is made: a constant, or an open size.
  Expr steps = 1;
};

/// The name under which a network's code calls a kernel's `run`.
inline std::string kernel_symbol(std::size_t kernel) { return "kernel_" + std::to_string(kernel); }

}  // namespace lw::codegen
