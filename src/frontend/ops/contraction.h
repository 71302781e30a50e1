#pragma once

#include "compiler/ir/computation.h"

namespace lw::ops {

/// Whether a stage is a sum of products of two different loads.
inline bool is_contraction(const Stage& stage) {
  if (!stage.reduction || stage.reduction->combiner.builtin() != Op::Add) return false;
  const Expr& term = stage.values.front();
  return term.op() == Op::Mul && term.arg(0).is_load() && term.arg(1).is_load() && term.arg(0) != term.arg(1);
}

}  // namespace lw::ops
