#pragma once

#include "compiler/schedule/sketch.h"
#include "frontend/rewrite/language/declarations.h"
#include "frontend/rewrite/lowering/stage_names.h"

namespace lw::rise {

/// The loops of one stage, outermost first.
struct Nest {
  struct Loop {
    Primitive primitive;
    Size length;
  };

  Symbol stage;
  std::vector<Loop> loops;
};

/// Such as "C: for m / 32, reduce k, vector 32".
std::string to_text(const Nest& nest);

/// A term as the rest of the compiler takes it.
class LoweredTerm {
 public:
  /// `declarations` must outlive it.
  LoweredTerm(const Term& term, const Declarations& declarations);

  /// Refuses a term whose values or shapes depend on a hole, or on a split that does not divide.
  [[nodiscard]] Computation computation() const;
  /// The term's loops as steps over `computation()`. Its holes are the declared ones that those use.
  /// Refuses a term with a parallel, unrolled or vector loop that no steps can give.
  [[nodiscard]] Sketch sketch() const;
  /// Of the stages that have loops.
  [[nodiscard]] std::vector<Nest> nests() const;

 private:
  const Declarations& declarations_;
  Trace trace_;
  StageNames names_;
};

}  // namespace lw::rise
