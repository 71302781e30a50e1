#pragma once

#include <cstdint>
#include <filesystem>
#include <span>

namespace lw::inline target {

/// The data caches of some CPUs. A size is 0 if the kernel does not describe that level.
struct Caches {
  /// What one physical core has, or its share. Where cores differ, the least: a thread may run on any of
  /// them.
  std::int64_t l1_bytes = 0;
  std::int64_t l2_bytes = 0;
  std::int64_t l3_share_bytes = 0;
  /// The largest third level, as it is reported.
  std::int64_t l3_reported_bytes = 0;
  /// The physical cores among those CPUs.
  int cores = 0;

  /// What so many threads can count on keeping in the third level.
  [[nodiscard]] std::int64_t usable_l3_bytes(int threads) const;
};

/// `folder` is where the kernel describes the CPUs.
Caches read_caches(const std::filesystem::path& folder, std::span<const int> cpus);

/// Of the CPUs that this process may use, as of the first call.
const Caches& host_caches();

}  // namespace lw::inline target
