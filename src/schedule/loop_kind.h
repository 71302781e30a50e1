#pragma once

#include <cstdint>
#include <string_view>

namespace lw {

enum class LoopKind : std::uint8_t { Serial, Parallel, Unrolled, Vector };

/// The word that starts such a loop in a listing.
constexpr std::string_view keyword_of(LoopKind kind) {
  switch (kind) {
    case LoopKind::Parallel: return "parallel";
    case LoopKind::Unrolled: return "unrolled";
    case LoopKind::Vector: return "vector";
    default: return "for";
  }
}

}  // namespace lw
