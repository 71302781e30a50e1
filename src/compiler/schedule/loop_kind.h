#pragma once

#include <cstdint>
#include <string_view>

namespace lw::inline schedule {

enum class LoopKind : std::uint8_t { Serial, Parallel, Unrolled, Vector, Blocks, Threads, Tensorized };

/// Whether each iteration runs in a block, or a thread, of a GPU.
constexpr bool is_bound(LoopKind kind) { return kind == LoopKind::Blocks || kind == LoopKind::Threads; }

/// The word that starts such a loop in a listing.
constexpr std::string_view keyword_of(LoopKind kind) {
  switch (kind) {
    case LoopKind::Parallel: return "parallel";
    case LoopKind::Unrolled: return "unrolled";
    case LoopKind::Vector: return "vector";
    case LoopKind::Blocks: return "blocks";
    case LoopKind::Threads: return "threads";
    case LoopKind::Tensorized: return "tensorized";
    default: return "for";
  }
}

}  // namespace lw::inline schedule
