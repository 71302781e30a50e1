#include "compiler/target/caches.h"

#include <fmt/core.h>
#include <gtest/gtest.h>

#include "support/base/scratch_folder.h"

namespace lw::inline target {
namespace {

constexpr std::int64_t kMiB = 1 << 20;

struct CachesOf : testing::Test {
  ScratchFolder folder;

  void core(int cpu, const std::string& siblings) const {
    folder.write(fmt::format("cpu{}/topology/thread_siblings_list", cpu), siblings + "\n");
  }
  void cache(int cpu, int level, int kibibytes, const std::string& sharers) const {
    const std::string place = fmt::format("cpu{}/cache/index{}/", cpu, level - 1);
    folder.write(place + "level", fmt::format("{}\n", level));
    folder.write(place + "size", fmt::format("{}K\n", kibibytes));
    folder.write(place + "shared_cpu_list", sharers + "\n");
  }
  /// CPUs n and n + cores are the two hardware threads of a core.
  void machine(int cores, int l3_mebibytes) const {
    for (int cpu = 0; cpu < 2 * cores; ++cpu) {
      const std::string siblings = fmt::format("{},{}", cpu % cores, (cpu % cores) + cores);
      core(cpu, siblings);
      cache(cpu, 1, 48, siblings);
      cache(cpu, 2, 2048, siblings);
      cache(cpu, 3, l3_mebibytes << 10, fmt::format("0-{},{}-{}", cores - 1, cores, (2 * cores) - 1));
    }
  }
  [[nodiscard]] Caches read(const std::vector<int>& cpus) const { return read_caches(folder / "", cpus); }
};

TEST_F(CachesOf, AMachineAreSharedAmongItsPhysicalCores) {
  machine(8, 32);
  const Caches caches = read({2, 3, 4, 10, 11});
  EXPECT_EQ(caches.cores, 3);
  EXPECT_EQ(caches.l1_bytes, 48 << 10);
  EXPECT_EQ(caches.l2_bytes, 2 * kMiB);
  EXPECT_EQ(caches.usable_l3_bytes(1), 4 * kMiB);
  EXPECT_EQ(caches.usable_l3_bytes(5), 12 * kMiB);
}

TEST_F(CachesOf, AVirtualMachineAreNotTheWholeHosts) {
  machine(2, 300);
  const Caches caches = read({0, 1, 2, 3});
  EXPECT_EQ(caches.usable_l3_bytes(2), 32 * kMiB);
  EXPECT_EQ(caches.l3_reported_bytes, 300 * kMiB);
}

TEST_F(CachesOf, UnlikeCoresAreThoseOfTheAllowedOnes) {
  cache(0, 1, 48, "0");
  cache(0, 2, 2048, "0");
  cache(4, 1, 32, "4");
  cache(4, 2, 4096, "4-7");
  EXPECT_EQ(read({0}).l2_bytes, 2 * kMiB);
  EXPECT_EQ(read({4}).l1_bytes, 32 << 10);
  EXPECT_EQ(read({0, 4}).l2_bytes, kMiB);
  EXPECT_EQ(read({0, 4}).usable_l3_bytes(2), 0);
}

}  // namespace
}  // namespace lw::inline target
