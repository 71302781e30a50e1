#include "tuner/measure/machine_state.h"

#include <sys/resource.h>

#include <algorithm>
#include <atomic>
#include <chrono>
#include <cstdint>
#include <thread>
#include <vector>

#if defined(__x86_64__)
#include <cpuid.h>
#endif

#include "support/runtime/memory.h"

namespace lw::measure {
namespace {

using Region = std::span<const std::byte>;

/// Flushed in far less time than an idle thread spins for.
constexpr std::size_t kPieceBytes = 64 << 10;

#if defined(__x86_64__)

bool has_clflushopt() {
  unsigned features = 0;
  unsigned unused = 0;
  return __get_cpuid_count(7, 0, &unused, &features, &unused, &unused) != 0 &&
         (features & bit_CLFLUSHOPT) != 0;
}

void flush(Region region) {
  // The older instruction waits for each line before it starts the next.
  static const bool overlapped = has_clflushopt();
  for (std::size_t offset = 0; offset < region.size(); offset += LW_ALIGNMENT) {
    if (overlapped) {  // NOLINT(bugprone-branch-clone): the check cannot tell assembly apart
      asm volatile("clflushopt %0" : : "m"(region[offset]) : "memory");
    } else {
      asm volatile("clflush %0" : : "m"(region[offset]) : "memory");
    }
  }
  asm volatile("mfence" : : : "memory");
}

#elif defined(__aarch64__)

void flush(Region region) {
  for (std::size_t offset = 0; offset < region.size(); offset += LW_ALIGNMENT) {
    asm volatile("dc civac, %0" : : "r"(&region[offset]) : "memory");
  }
  asm volatile("dsb ish" : : : "memory");
}

#else
#error "Loopwright runs on x86-64 and AArch64"
#endif

}  // namespace

long preemptions() {
  rusage usage{};
  getrusage(RUSAGE_SELF, &usage);
  return usage.ru_nivcsw;
}

void flush_from_caches(std::span<const Region> regions, lw_pool* pool) {
  std::vector<Region> pieces;
  for (const Region region : regions) {
    for (std::size_t offset = 0; offset < region.size(); offset += kPieceBytes) {
      pieces.push_back(region.subspan(offset, std::min(kPieceBytes, region.size() - offset)));
    }
  }
  parallel_for(pool, std::ssize(pieces), [&](std::int64_t piece) { flush(pieces[piece]); });
}

void hand_over(std::span<std::byte> region, lw_pool* pool) {
  const auto lines = static_cast<std::int64_t>(region.size() / LW_ALIGNMENT);
  const std::int64_t threads = lw_pool_threads(pool);
  parallel_for(pool, threads, [&](std::int64_t part) {
    for (std::int64_t line = lines * part / threads; line < lines * (part + 1) / threads; ++line) {
      volatile std::byte& first = region[line * LW_ALIGNMENT];
      first = std::byte{first};
    }
  });
}

void wake(lw_pool* pool) {
  using Clock = std::chrono::steady_clock;
  const Clock::time_point give_up = Clock::now() + std::chrono::milliseconds(2);
  const int threads = lw_pool_threads(pool);
  std::atomic<int> arrived = 0;
  parallel_for(pool, threads, [&](std::int64_t) {
    ++arrived;
    while (arrived < threads && Clock::now() < give_up) std::this_thread::yield();
  });
}

}  // namespace lw::measure
