#pragma once

#include <vector>

#include "support/space/condition.h"

namespace lw::space {

/// Parameters that a chain of conditions connects. Groups are independent of each other.
struct Group {
  /// Indices among the space's parameters, in the order of the levels of the group's tree.
  std::vector<size_t> members;
  std::vector<const Condition*> conditions;

  [[nodiscard]] bool has_only_expressions() const;
};

/// In the order of their first parameters. A condition without parameters is in no group.
std::vector<Group> find_groups(const std::vector<Parameter>& parameters,
                               const std::vector<Condition>& conditions);

}  // namespace lw::space
