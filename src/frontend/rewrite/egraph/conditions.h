#pragma once

#include "frontend/rewrite/egraph/rule.h"

namespace lw::rise {

struct ConditionInfo {
  std::string_view name;
  /// A letter for each argument: `s` a size, `t` a term that is bound, `n` one that the condition binds.
  std::string_view arguments;
  decltype(Condition::holds) holds;
};

std::span<const ConditionInfo> known_conditions();

}  // namespace lw::rise
