#pragma once

#include "frontend/rewrite/language/term.h"
#include "frontend/rewrite/lowering/indices.h"
#include "frontend/rewrite/lowering/symbolic_value.h"

namespace lw::rise {

/// A primitive from Split to IndexAsNumber, applied to the values of its children. `indices` must outlive it.
Symbolic view(const Term& term, const std::vector<Symbolic>& children, Indices& indices);

/// Whether it reads its argument's elements other than each once.
inline bool resamples(Primitive primitive) {
  return primitive >= Primitive::Idx && primitive <= Primitive::PadCst;
}

}  // namespace lw::rise
