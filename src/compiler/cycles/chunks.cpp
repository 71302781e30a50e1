#include "compiler/cycles/chunks.h"

#include <algorithm>

namespace lw::cycles {
namespace {

// Handing a chunk to another core costs about a tenth of this.
constexpr double kMinChunkCycles = 6000;
// More chunks than threads, so that a delayed thread leaves its share to the others.
constexpr int64_t kChunksPerThread = 4;
// Long kernels get more still: at the end, the other threads idle for up to a chunk.
constexpr double kLongChunkCycles = 1e6;
constexpr double kMaxChunksPerThread = 64;

}  // namespace

int64_t chunks_for(const Target& target, double cycles) {
  const auto affordable = static_cast<int64_t>(std::min(cycles / kMinChunkCycles, 1e9));
  if (target.threads == 1 || affordable < 2) return 1;
  if (affordable < target.threads) return affordable;
  const auto long_chunks =
      static_cast<int64_t>(std::min(cycles / kLongChunkCycles / target.threads, kMaxChunksPerThread));
  return std::min(affordable / target.threads, std::max(kChunksPerThread, long_chunks)) * target.threads;
}

}  // namespace lw::cycles
