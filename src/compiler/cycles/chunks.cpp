#include "compiler/cycles/chunks.h"

#include <algorithm>
#include <cmath>

#include "support/base/arithmetic.h"

namespace lw::cycles {
namespace {

// A chunk must take this many times as long as waking the threads does.
constexpr double kForksInShortestChunk = 2;
// More chunks than threads, so that a delayed thread leaves its share to the others.
constexpr int64_t kChunksPerThread = 4;
// Long kernels get more still: at the end, the other threads idle for up to a chunk.
constexpr double kLongChunkCycles = 1e6;
constexpr double kMaxChunksPerThread = 64;

}  // namespace

int64_t chunks_for(const Target& target, double cycles) {
  const auto affordable =
      static_cast<int64_t>(std::min(cycles / (kForksInShortestChunk * target.costs.fork), 1e9));
  if (target.threads == 1 || affordable < 2) return 1;
  if (affordable < target.threads) return affordable;
  const auto long_chunks =
      static_cast<int64_t>(std::min(cycles / kLongChunkCycles / target.threads, kMaxChunksPerThread));
  return std::min(affordable / target.threads, std::max(kChunksPerThread, long_chunks)) * target.threads;
}

int64_t fair_parts(int64_t extent, int64_t parts, const Target& target) {
  const auto longest_share = [&](int64_t count) {
    const int64_t each = ceil_div(extent, count);
    return ceil_div(ceil_div(extent, each), int64_t{target.threads}) * each;
  };
  int64_t best = std::min(extent, parts);
  for (int64_t count = best + 1; count <= std::min(extent, 2 * parts); ++count) {
    if (longest_share(count) < longest_share(best)) best = count;
  }
  return best;
}

Chunking choose_chunking(const ChunkedLoop& loop, const Target& target) {
  // Threads never keep quite in step, so at the end one waits for a part of another's chunk.
  constexpr double kShareWaitedFor = 0.1;
  const double all_iterations = loop.outer_iterations * loop.iterations * loop.each_iteration;
  Chunking best{.cycles = all_iterations + (loop.outer_iterations * loop.each_chunk)};
  const double whole = std::ceil(loop.iterations);
  const double most = loop.may_be_cut ? std::min(whole, kMaxChunksPerThread * target.threads) : 1;
  for (int64_t wanted = 1; target.threads > 1 && static_cast<double>(wanted) <= most;
       wanted = wanted < target.threads ? wanted + 1 : wanted * 2) {
    const double longest = std::ceil(whole / static_cast<double>(wanted));
    const double parts = std::ceil(whole / longest);
    const double chunks = loop.outer_chunks * parts;
    const double mean = (all_iterations + (loop.outer_iterations * parts * loop.each_chunk)) / chunks;
    const double full = (std::min(longest, loop.iterations) * loop.each_iteration) + loop.each_chunk;
    const double turns = std::ceil(chunks / target.threads);
    const double cycles = target.costs.fork + (turns * target.costs.chunk) + ((turns - 1) * mean) +
                          ((1 + kShareWaitedFor) * full);
    if (cycles < best.cycles) best = {wanted, true, cycles};
  }
  return best;
}

}  // namespace lw::cycles
