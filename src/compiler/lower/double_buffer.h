#pragma once

#include "compiler/lower/stmt.h"
#include "compiler/schedule/loop_tree.h"

namespace lw::lower {

/// A double-buffered stage in two halves, between which its values wait in registers.
struct Staged {
  Body fetch;
  Body commit;
  std::vector<Symbol> registers;

  void add(Staged other);
};

/// The loop, doing `work` in each iteration while it fetches for the next. `is_repeated` if a thread runs the
/// whole loop again.
Body double_buffered(const Loop& loop, bool is_repeated, Staged ahead, Body work);

}  // namespace lw::lower
