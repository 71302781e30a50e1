#pragma once

#include <map>
#include <string>

#include "compiler/codegen/cpu/kernel.h"
#include "frontend/graph/graph.h"
#include "support/base/fork_lock.h"

namespace lw::model {

/// A ConstantEvaluator that compiles. It gives the same array again for as long as any plan holds it, so that
/// all shapes of a model share its converted weights, and what is packed from them. Safe to use from several
/// threads.
class CompiledEvaluator {
 public:
  Array operator()(const Computation& given, const std::vector<graph::Constant>& constants);

 private:
  struct Result {
    std::weak_ptr<void> elements;
    /// Held so that no other array takes the addresses by which this is found.
    std::vector<graph::Constant> sources;
  };

  const codegen::Kernel& kernel_for(const Computation& computation, const std::string& text);

  ForkSafeMutex mutex_;
  std::map<std::string, Result> results_;
  std::map<std::string, codegen::Kernel> kernels_;
};

}  // namespace lw::model
