#pragma once

#include <functional>

#include "base/lexer.h"
#include "schedule/step.h"

namespace lw {

bool is_step_word(std::string_view word);

/// Reads one step, and leaves what follows its last field. `number` reads each of its numbers.
Step read_step(Lexer& lexer, const std::function<Expr()>& number);

}  // namespace lw
