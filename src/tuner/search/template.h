#pragma once

#include <optional>
#include <string>

#include "compiler/rules/derive.h"

namespace lw::search {

/// Where a user's template starts: its first point that compiles. Unlike a derived sketch, a template may
/// have illegal points. Throws Error, with the first refusal, if a bounded search finds only those.
autotune::Point first_legal_point(const Computation& computation, const Sketch& sketch, const Target& target);

/// Why a schedule does not compile; nothing if it does.
std::optional<std::string> refusal_of(const Computation& computation, const Schedule& schedule,
                                      const Target& target);

}  // namespace lw::search
