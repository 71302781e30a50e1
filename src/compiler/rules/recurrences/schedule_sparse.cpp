// Gives the threads the rows of a reduction whose ranges come from data.
//
//   for i, k: Y[i] += select(P[i] <= k < P[i + 1], ...)  =>  parallel chunk of i:
//                                                              for i, k in P[i] .. P[i + 1]: Y[i] += ...

#include "compiler/ir/masks.h"
#include "compiler/rules/access.h"
#include "compiler/rules/recurrences/recurrence_rules.h"
#include "compiler/rules/rules.h"
#include "compiler/rules/threads.h"

namespace lw::rules {

std::vector<Draft> schedule_sparse(const Draft& draft, const Block& block) {
  const Stage& stage = block.stage;
  if (!is_sparse(stage) || stage.is_recurrence()) return {};
  std::vector<Draft> result{draft};
  Draft& next = result.front();
  std::set<Symbol> outer;
  // The rows may differ much in length, so there are chunks to spare.
  const double cycles = points_of(stage.all_axes()) * cycles_per_point(draft, stage, 1);
  const std::vector<Symbol> rows = loop_names(stage, real_axes(stage.axes));
  if (!rows.empty()) outer.insert(distribute(next, stage.name(), {rows.front()}, cycles).value_or(Symbol()));
  schedule_step(next, stage.name(), outer, Dependences(next.tree(), stage.name()), true);
  return result;
}

}  // namespace lw::rules
