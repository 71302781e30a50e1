#pragma once

#include <memory>
#include <string>
#include <unordered_map>

#include "session/engine/executable.h"

namespace lw::engine {

/// Text that is equal for two calls if their kernels prepare the same from the same constants.
std::string prepared_identity(const graph::Plan& plan, const graph::Call& call,
                              const lower::Signature& signature);

/// Prepares constants, and shares the results among the executables that are alive.
class PreparedCache {
 public:
  /// Fills `executable.prepared`. What is not shared goes into one new block of memory.
  void prepare(Executable& executable, const ThreadPool& pool);

 private:
  std::unordered_map<std::string, std::weak_ptr<const Prepared>> entries_;
};

}  // namespace lw::engine
