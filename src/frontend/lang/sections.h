#pragma once

#include "compiler/schedule/sketch.h"
#include "frontend/lang/declarations.h"
#include "frontend/lang/parse.h"
#include "support/base/lexer.h"

namespace lw::lang {

/// No declaration starts with a name and a colon, so `schedule` stays free as a name.
inline bool sees_schedule_heading(const Lexer& lexer) { return lexer.sees("schedule") && lexer.sees(":", 1); }

enum class Reading : std::uint8_t { Whole, NamesAndTypes };

/// Reads up to the schedule's heading, or the end of the text.
Declarations read_kernel_section(Lexer& lexer, std::string_view origin, const GivenSizes& sizes,
                                 Reading reading = Reading::Whole);

struct ScheduleSection {
  Sketch sketch;
  /// The first token of each of the sketch's lines.
  std::vector<Token> places;
  /// What the space's constraints were made of.
  std::vector<Expr> conditions;
};

/// Reads the heading, if there is one, and the rest of the text.
ScheduleSection read_schedule_section(Lexer& lexer, const Declarations& kernel);

}  // namespace lw::lang
