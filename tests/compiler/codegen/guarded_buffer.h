#pragma once

#include <cstdint>
#include <memory>

namespace lw::testing {

enum class Edge : std::uint8_t { Start, End };

/// Memory that touches an inaccessible page at one edge, so that generated code, which no sanitizer
/// instruments, crashes if it strays there.
std::shared_ptr<void> guarded_buffer(std::size_t bytes, Edge edge);

}  // namespace lw::testing
