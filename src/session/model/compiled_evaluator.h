#pragma once

#include <map>
#include <string>

#include "base/fork_lock.h"
#include "codegen/cpu/kernel.h"
#include "graph/graph.h"

namespace lw {

/// A Folder that compiles. It gives the same array again for as long as any plan holds it, so that all shapes
/// of a model share its converted weights, and what is packed from them. Safe to use from several threads.
class CompiledFolder {
 public:
  Array operator()(const Computation& given, const std::vector<Constant>& constants);

 private:
  struct Result {
    std::weak_ptr<void> elements;
    /// Held so that no other array takes the addresses by which this is found.
    std::vector<Constant> sources;
  };

  const Kernel& kernel_for(const Computation& computation, const std::string& text);

  ForkSafeMutex mutex_;
  std::map<std::string, Result> results_;
  std::map<std::string, Kernel> kernels_;
};

}  // namespace lw
