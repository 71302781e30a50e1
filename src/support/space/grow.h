#pragma once

#include <vector>

#include "support/space/groups.h"
#include "support/space/layer.h"

namespace lw::space {

/// The valid combinations of a group, a layer for each member. Two prefixes lead to one node if they agree in
/// all that later conditions read, so what follows them is tested once. Some nodes may be dead ends.
/// Refuses a group with no valid combination, or past a limit.
std::vector<Layer> grow_layers(const std::vector<Parameter>& parameters, const Group& group);

}  // namespace lw::space
