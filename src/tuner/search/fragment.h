#pragma once

#include <string_view>

#include "compiler/rules/draft.h"

namespace lw::search {

/// The draft with a piece of template text that schedules `stage`. Its holes become `stage.hole`, and its
/// first legal point is the suggestion. Other stages that it adds, places or reshapes count as scheduled too.
/// Throws Error, placed in the text that `origin` names, if it does not parse or no legal point is found.
rules::Draft with_fragment(const rules::Draft& draft, Symbol stage, std::string_view text,
                           std::string_view origin);

}  // namespace lw::search
