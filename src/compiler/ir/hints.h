#pragma once

#include <array>
#include <span>
#include <string>
#include <string_view>

#include "compiler/ir/computation.h"

namespace lw::inline ir {

/// How kernel text spells each Hint::Kind, in order.
inline constexpr std::array<std::string_view, 4> kHintWords{"vectorize", "unroll", "inline", "root"};

/// Of one stage, by hints or by steps. Beyond this, compiling takes far too long, and the code is slower for
/// it.
inline constexpr int64_t kMaxUnrolledCopies = 1024;

/// A line of kernel text, without its line break.
std::string to_text(const Hint& hint);

/// Refuses a hint that its stage cannot follow, alone or together with the earlier hints. It takes a hint
/// whose axes are still to come, so that a parser can check after each word.
void check_hint(const Computation& computation, std::span<const Hint> earlier, const Hint& hint);

}  // namespace lw::inline ir
