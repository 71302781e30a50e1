#pragma once

#include "frontend/rewrite/language/declarations.h"
#include "frontend/rewrite/lowering/trace.h"

namespace lw::rise {

/// What a trace's tensors and axes are called in kernel text. None is a name that the program declares.
class StageNames {
 public:
  StageNames(const Trace& trace, const Declarations& declarations);

  /// Of a tensor. An input keeps its own.
  [[nodiscard]] Symbol operator[](Symbol traced) const;
  /// Of the reduction before a stage's epilogue.
  [[nodiscard]] Symbol total_of(const TracedStage& stage) const {
    return (*this)[stage.outputs.front().dot("total")];
  }

  [[nodiscard]] Symbol axis(const TracedStage& stage, const Expr& variable) const;

 private:
  [[nodiscard]] Symbol unused(std::string name) const;

  std::set<Symbol> declared_;
  std::map<Symbol, Symbol> tensors_;
};

}  // namespace lw::rise
