#pragma once

#include <vector>

#include "frontend/lang/declarations.h"
#include "support/base/lexer.h"

namespace lw::lang {

/// Reads a kernel's `hint` lines into its computation.
class HintReader {
 public:
  HintReader(Lexer& lexer, Declarations& declarations)
      : lexer_(&lexer), declarations_(&declarations), computation_(&declarations.computation) {}

  /// Reads what follows the word `hint`.
  void read();
  /// Whether a stage can be inlined depends on its readers, so that is checked once all stages are known.
  void check_inlining() const;

 private:
  [[nodiscard]] Symbol read_stage() const;

  Lexer* lexer_;
  Declarations* declarations_;
  Computation* computation_;
  /// The word that gives each hint's kind.
  std::vector<Token> places_;
};

}  // namespace lw::lang
