#include "compiler/cycles/device_model.h"

#include <algorithm>
#include <cmath>

namespace lw::cycles {
namespace {

// Of one multiprocessor.
constexpr double kMostBlocks = 32;
constexpr double kMostThreads = 2048;
constexpr double kBytesPerCycle = 28;

constexpr double kStallCycles = 600;
constexpr double kBarrierCycles = 40;
/// A scheduler's last warp has no other to fill its gaps, which costs as much as this many more warps.
constexpr double kIdleWarps = 0.45;

/// Parts of the hardware work side by side, but not quite where they take equally long.
double overlapped(std::initializer_list<double> cycles) {
  double cubes = 0;
  for (const double part : cycles) cubes += part * part * part;
  return std::cbrt(cubes);
}

double warps_of(const LaunchWork& work, const Gpu& gpu) {
  return std::ceil(work.threads / static_cast<double>(gpu.warp));
}

/// For blocks that share a multiprocessor.
double wave_cycles(const LaunchWork& work, const Gpu& gpu, double blocks) {
  const double warps = blocks * warps_of(work, gpu);
  const double for_each_scheduler = std::ceil(warps * static_cast<double>(gpu.warp) / kLanesOfMultiprocessor);
  const double busy =
      overlapped({(for_each_scheduler + kIdleWarps) * work.instructions, warps * work.shared_cycles,
                  blocks * work.moved_bytes / kBytesPerCycle, work.hidden_stalls * kStallCycles});
  const double waiting = (work.stalls * kStallCycles) + (work.barriers * kBarrierCycles);
  // One block works while the others wait.
  return (busy / blocks) + overlapped({busy - (busy / blocks), waiting});
}

}  // namespace

double resident_blocks(const LaunchWork& work, const Gpu& gpu) {
  const double threads = warps_of(work, gpu) * static_cast<double>(gpu.warp);
  const double most = std::min(
      {kMostBlocks, kMostThreads / threads, static_cast<double>(gpu.registers) / (threads * work.registers),
       static_cast<double>(gpu.max_shared_bytes) / std::max(work.shared_bytes, 1.0)});
  return std::max(std::floor(most), 1.0);
}

double launch_cycles(const LaunchWork& work, const Gpu& gpu) {
  const double blocks = std::ceil(work.blocks / static_cast<double>(gpu.multiprocessors));
  const double resident = resident_blocks(work, gpu);
  const double rest = std::fmod(blocks, resident);
  return kLaunchCycles + (std::floor(blocks / resident) * wave_cycles(work, gpu, resident)) +
         (rest > 0 ? wave_cycles(work, gpu, rest) : 0);
}

void add_combining(LaunchWork& work, double sums, double partners) {
  if (partners <= 1) return;
  // As in compiler/lower/combine_threads.cpp, a round has four partners.
  const double rounds = std::ceil(std::log2(partners) / 2);
  work.barriers += 2 * rounds;
  work.instructions += 4 * rounds * sums;
  work.shared_cycles += 2 * sums;
  work.shared_bytes += sizeof(float) * sums * work.threads;
}

}  // namespace lw::cycles
