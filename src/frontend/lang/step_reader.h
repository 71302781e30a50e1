#pragma once

#include <functional>

#include "compiler/schedule/step.h"
#include "support/base/lexer.h"

namespace lw::lang {

bool is_step_word(std::string_view word);

/// Reads one step, and leaves what follows its last field. `number` reads each of its numbers.
Step read_step(Lexer& lexer, const std::function<Expr()>& number);

}  // namespace lw::lang
