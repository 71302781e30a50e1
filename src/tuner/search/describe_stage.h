#pragma once

#include "loopwright/rule.h"
#include "search/rules/draft.h"

namespace lw {

/// What a user's rule is told about a stage that no rule has scheduled yet.
loopwright::StageInfo describe_stage(const Draft& draft, const Block& block);

}  // namespace lw
