#pragma once

// What the reader and the writer of T4 files share.

#include <array>
#include <cstddef>
#include <string_view>

#include "loopwright/autotune/cost.h"

namespace loopwright::autotune {

inline constexpr std::size_t kMostResultsMebibytes = 1024;

struct Invalidity {
  Failure failure;
  std::string_view name;
  /// What other tools expect in place of the measurement.
  std::string_view placeholder;
};

inline constexpr std::array<Invalidity, 4> kInvalidities{{
    {Failure::Compile, "compile", "CompilationFailedConfig"},
    {Failure::Run, "runtime", "RuntimeFailedConfig"},
    {Failure::Timeout, "timeout", "RuntimeFailedConfig"},
    {Failure::WrongResult, "correctness", "RuntimeFailedConfig"},
}};

}  // namespace loopwright::autotune
