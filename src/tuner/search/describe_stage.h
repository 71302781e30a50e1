#pragma once

#include "compiler/rules/draft.h"
#include "loopwright/rule.h"

namespace lw::search {

/// What a user's rule is told about a stage that no rule has scheduled yet.
loopwright::StageInfo describe_stage(const rules::Draft& draft, const Block& block);

}  // namespace lw::search
