#include "compiler/target/caches.h"

#include <fmt/core.h>
#include <sched.h>

#include <algorithm>
#include <array>
#include <fstream>
#include <map>
#include <set>
#include <vector>

#include "support/runtime/cores.h"

namespace lw::inline target {
namespace {

namespace fs = std::filesystem;

constexpr int kMaxCpus = 8192;

// A virtual machine reports the host's whole cache as shared by its own few cores. That shows as a larger
// share than processors give a core. The other guests' use is not known, so typical amounts stand in.
constexpr std::int64_t kLargestRealShare = 12 << 20;
constexpr std::int64_t kTypicalShare = 4 << 20;
constexpr std::int64_t kTypicalForSmallGuest = 32 << 20;

std::string first_word(const fs::path& file) {
  std::string word;
  std::ifstream(file) >> word;
  return word;
}

/// Of a list such as "0-3,8".
std::vector<int> cpus_in(const fs::path& file) {
  std::vector<int> cpus;
  std::ifstream list(file);
  for (int first = 0; list >> first; list.ignore()) {
    int last = first;
    if (list.peek() == '-') list.ignore() >> last;
    for (int cpu = first; cpu <= std::min(last, kMaxCpus); ++cpu) cpus.push_back(cpu);
  }
  return cpus;
}

class CoreCounter {
 public:
  explicit CoreCounter(fs::path folder) : folder_(std::move(folder)) {}

  /// At least 1.
  int cores_among(std::span<const int> cpus) {
    std::set<int> cores;
    for (const int cpu : cpus) {
      const auto [entry, is_new] = core_of_.try_emplace(cpu);
      if (is_new) entry->second = lw_core_of(folder_.c_str(), cpu);
      cores.insert(entry->second);
    }
    return std::max(1, static_cast<int>(cores.size()));
  }

 private:
  fs::path folder_;
  std::map<int, int> core_of_;
};

void keep_least(std::int64_t& least, std::int64_t bytes) {
  least = least == 0 ? bytes : std::min(least, bytes);
}

std::vector<int> allowed_cpus() {
  std::array<cpu_set_t, kMaxCpus / CPU_SETSIZE> allowed{};
  if (sched_getaffinity(0, sizeof allowed, allowed.data()) != 0) return {0};
  std::vector<int> cpus;
  for (int cpu = 0; cpu < kMaxCpus; ++cpu) {
    if (CPU_ISSET_S(cpu, sizeof allowed, allowed.data())) cpus.push_back(cpu);
  }
  return cpus;
}

}  // namespace

std::int64_t Caches::usable_l3_bytes(int threads) const {
  const int used = std::min(threads, cores);
  const std::int64_t shares = used * l3_share_bytes;
  if (l3_share_bytes <= kLargestRealShare) return shares;
  return std::min(shares, std::max(kTypicalForSmallGuest, used * kTypicalShare));
}

Caches read_caches(const fs::path& folder, std::span<const int> cpus) {
  CoreCounter counter(folder);
  Caches caches{.cores = counter.cores_among(cpus)};
  for (const int cpu : cpus) {
    for (int index = 0;; ++index) {
      const fs::path cache = folder / fmt::format("cpu{}/cache/index{}", cpu, index);
      const std::string level = first_word(cache / "level");
      if (level.empty()) break;
      const std::int64_t bytes = std::strtoll(first_word(cache / "size").c_str(), nullptr, 10) * 1024;
      if (bytes <= 0 || first_word(cache / "type") == "Instruction") continue;
      if (level == "1") {
        keep_least(caches.l1_bytes, bytes);
        continue;
      }
      const std::int64_t share = bytes / counter.cores_among(cpus_in(cache / "shared_cpu_list"));
      if (level == "2") keep_least(caches.l2_bytes, share);
      if (level != "3") continue;
      keep_least(caches.l3_share_bytes, share);
      caches.l3_reported_bytes = std::max(caches.l3_reported_bytes, bytes);
    }
  }
  return caches;
}

const Caches& host_caches() {
  static const Caches caches = read_caches(LW_CPU_FOLDER, allowed_cpus());
  return caches;
}

}  // namespace lw::inline target
