#pragma once

#include <string>
#include <unordered_map>

#include "session/engine/executable.h"

namespace lw::engine {

/// Text that is equal for two calls if their kernels prepare the same from the same constants.
std::string prepared_identity(const graph::Plan& plan, const graph::Call& call,
                              const lower::Signature& signature);

/// Prepares an executable's constants. The results are shared among all the executables of the process.
class Preparation {
 public:
  struct Job {
    const graph::Call* call;
    const codegen::Kernel* kernel;
    std::shared_ptr<Prepared> result;
  };

  /// Sets `executable.prepared`. What is new gets one block of memory, which is still untouched. The
  /// executable outlives this.
  explicit Preparation(Executable& executable);

  /// Fills that block.
  void run(const ThreadPool& pool) const;

 private:
  const graph::Plan& plan_;
  std::vector<Job> jobs_;
  std::unordered_map<std::string, std::shared_ptr<const Prepared>> by_identity_;
};

}  // namespace lw::engine
