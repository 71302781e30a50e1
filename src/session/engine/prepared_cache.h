#pragma once

#include <memory>
#include <string>
#include <unordered_map>

#include "session/executable.h"

namespace lw {

/// Text that is equal for equal constants, read from `offset` bytes on, as long as the array lives.
std::string identity_of(const Array& array, size_t offset);

/// The same for what a call's kernel prepares.
std::string prepared_identity(const Plan& plan, const Call& call, const Signature& signature);

/// Prepares constants, and shares the results among the executables that are alive.
class PreparedCache {
 public:
  /// Fills `executable.prepared`. What is not shared goes into one new block of memory.
  void prepare(Executable& executable);

 private:
  std::unordered_map<std::string, std::weak_ptr<const Prepared>> entries_;
};

}  // namespace lw
