#include "support/runtime/thread_pool.h"

#include <gtest/gtest.h>
#include <sched.h>
#include <sys/wait.h>
#include <unistd.h>

#include <algorithm>
#include <atomic>
#include <chrono>
#include <climits>
#include <memory>
#include <thread>
#include <vector>

#include "support/base/scratch_folder.h"
#include "support/runtime/cores.h"

namespace lw {
namespace {

using Pool = std::unique_ptr<lw_pool, decltype(&lw_pool_destroy)>;

Pool make_pool(int threads) { return {lw_pool_create(threads), lw_pool_destroy}; }

template <typename Body>
void for_chunks(lw_pool* pool, int64_t chunks, Body body) {
  lw_parallel_for(
      pool, chunks,
      [](void* closure, int64_t chunk, int worker) { (*static_cast<Body*>(closure))(chunk, worker); }, &body);
}

/// Whether every chunk runs once, and no two at a time under one worker's number.
bool runs_each_chunk_once(lw_pool* pool, int64_t chunks) {
  std::vector<int> runs(chunks);
  std::vector<std::atomic<bool>> busy(lw_pool_threads(pool));
  std::atomic<bool> shared = false;
  for_chunks(pool, chunks, [&](int64_t chunk, int worker) {
    if (busy.at(worker).exchange(true)) shared = true;
    ++runs.at(chunk);
    busy.at(worker) = false;
  });
  return !shared && std::ranges::count(runs, 1) == chunks;
}

/// Returns only if all the pool's threads take part. The last chunks outlast the caller's spinning.
int meet(lw_pool* pool) {
  std::atomic<int> arrived = 0;
  for_chunks(pool, lw_pool_threads(pool), [&](int64_t, int worker) {
    ++arrived;
    while (arrived < lw_pool_threads(pool)) std::this_thread::yield();
    if (worker != 0) std::this_thread::sleep_for(std::chrono::milliseconds(5));
  });
  return arrived;
}

TEST(ThreadPool, RunsEachChunkOnce) {
  for (const int threads : {1, 2, 3, 8}) {
    const Pool pool = make_pool(threads);
    for (int loop = 0; loop < 5000; ++loop)
      ASSERT_TRUE(runs_each_chunk_once(pool.get(), loop % 67)) << threads;
    EXPECT_TRUE(runs_each_chunk_once(pool.get(), 100'003));
  }
  EXPECT_TRUE(runs_each_chunk_once(nullptr, 7));
}

TEST(ThreadPool, WakesThreadsThatHaveGoneToSleep) {
  const Pool pool = make_pool(3);
  for (int loop = 0; loop < 3; ++loop) {
    std::this_thread::sleep_for(std::chrono::milliseconds(10));
    EXPECT_EQ(meet(pool.get()), 3);
  }
}

TEST(ThreadPool, AStalledWorkerHoldsBackOnlyItsCurrentChunk) {
  constexpr int kChunks = 40;
  const Pool pool = make_pool(2);
  for (const int stalled_chunk : {0, kChunks / 2}) {
    std::atomic<int> finished = 0;
    for_chunks(pool.get(), kChunks, [&](int64_t chunk, int) {
      while (chunk == stalled_chunk && finished < kChunks - 1) std::this_thread::yield();
      ++finished;
    });
    EXPECT_EQ(finished, kChunks);
  }
}

TEST(ThreadPool, ServesConcurrentAndNestedCallers) {
  const Pool pool = make_pool(3);
  std::atomic<int> good = 0;
  {
    std::vector<std::jthread> callers(4);
    for (std::jthread& caller : callers) {
      caller = std::jthread([&] {
        for (int loop = 0; loop < 500; ++loop) good += runs_each_chunk_once(pool.get(), 23) ? 1 : 0;
      });
    }
  }
  for_chunks(pool.get(), 10, [&](int64_t, int) { good += runs_each_chunk_once(pool.get(), 5) ? 1 : 0; });
  EXPECT_EQ(good, 2010);
}

TEST(ThreadPool, HasItsThreadsAgainAfterAForkDuringALoop) {
  Pool pool = make_pool(2);
  std::atomic<int> running = 0;
  std::atomic<bool> forked = false;
  const std::jthread caller([&] {
    for_chunks(pool.get(), 8, [&](int64_t, int) {
      ++running;
      while (!forked) std::this_thread::yield();
    });
  });
  while (running < 2) std::this_thread::yield();
  const pid_t child = fork();
  if (child == 0) {
    const bool works = meet(pool.get()) == 2 && runs_each_chunk_once(pool.get(), 100);
    pool.reset();
    _exit(works ? 0 : 1);
  }
  forked = true;
  int status = -1;
  waitpid(child, &status, 0);
  EXPECT_EQ(status, 0);
}

TEST(Cores, FollowTheCpuSet) {
  std::jthread([] {
    cpu_set_t one;
    CPU_ZERO(&one);
    CPU_SET(sched_getcpu(), &one);
    ASSERT_EQ(sched_setaffinity(0, sizeof one, &one), 0);
    EXPECT_EQ(lw_available_cores(), 1);
  }).join();
}

TEST(Cores, LeavingOneKeepsTheCpuSet) {
  std::jthread([] {
    const auto keeps = [](const cpu_set_t& before) {
      lw_leave_core(sched_getcpu());
      cpu_set_t after;
      return sched_getaffinity(0, sizeof after, &after) == 0 && CPU_EQUAL(&before, &after);
    };
    cpu_set_t allowed;
    ASSERT_EQ(sched_getaffinity(0, sizeof allowed, &allowed), 0);
    EXPECT_TRUE(keeps(allowed));
    CPU_ZERO(&allowed);
    CPU_SET(sched_getcpu(), &allowed);
    ASSERT_EQ(sched_setaffinity(0, sizeof allowed, &allowed), 0);
    EXPECT_TRUE(keeps(allowed));
  }).join();
}

int quota_cores(const ScratchFolder& folder) {
  return lw_quota_cores((folder / "cgroup").c_str(), (folder / "fs").c_str());
}

TEST(Cores, FollowTheTightestUnifiedQuota) {
  const ScratchFolder folder;
  EXPECT_EQ(quota_cores(folder), INT_MAX);
  folder.write("cgroup", "0::/outer/inner\n");
  folder.write("fs/outer/inner/cpu.max", "max 100000\n");
  EXPECT_EQ(quota_cores(folder), INT_MAX);
  folder.write("fs/outer/cpu.max", "350000 100000\n");
  EXPECT_EQ(quota_cores(folder), 3);
  folder.write("fs/outer/inner/cpu.max", "20000 100000\n");
  EXPECT_EQ(quota_cores(folder), 1);
}

TEST(Cores, FollowAVersionOneQuotaInAContainer) {
  const ScratchFolder folder;
  folder.write("cgroup", "3:cpuset:/\n2:cpuacct,cpu:/path/on/the/host\n0::/\n");
  folder.write("fs/cpu/cpu.cfs_period_us", "50000\n");
  folder.write("fs/cpu/cpu.cfs_quota_us", "-1\n");
  EXPECT_EQ(quota_cores(folder), INT_MAX);
  folder.write("fs/cpu/cpu.cfs_quota_us", "200000\n");
  EXPECT_EQ(quota_cores(folder), 4);
}

TEST(Cores, AreSharedByTheirHardwareThreads) {
  const ScratchFolder folder;
  folder.write("cpu9/topology/thread_siblings_list", "1,9\n");
  folder.write("cpu3/topology/thread_siblings_list", "2-3\n");
  EXPECT_EQ(lw_core_of((folder / "").c_str(), 9), 1);
  EXPECT_EQ(lw_core_of((folder / "").c_str(), 3), 2);
  EXPECT_EQ(lw_core_of((folder / "").c_str(), 5), 5);
}

}  // namespace
}  // namespace lw
