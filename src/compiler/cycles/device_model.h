#pragma once

#include "compiler/target/target.h"

namespace lw::cycles {

/// From the end of one launch to the first instruction of the next.
inline constexpr double kLaunchCycles = 2500;
/// The threads that a multiprocessor issues an instruction for in each cycle.
inline constexpr double kLanesOfMultiprocessor = 128;
/// Of a thread, for indices and addresses.
inline constexpr int kIndexRegisters = 32;
/// To find, test and load one element or vector of a tensor in the device's memory.
inline constexpr double kInstructionsPerFetch = 14;

/// What one launch asks of a GPU.
struct LaunchWork {
  double blocks = 1;
  double threads = 1;

  // Of each thread.
  double registers = kIndexRegisters;
  double instructions = 0;
  double barriers = 0;
  /// The times that it waits for the device's memory with nothing to do, and with other work in hand.
  double stalls = 1;
  double hidden_stalls = 0;
  /// For which its warp keeps the shared memory busy.
  double shared_cycles = 0;

  // Of each block.
  double shared_bytes = 0;
  double moved_bytes = 0;
};

/// How many of the launch's blocks a multiprocessor can hold at once.
double resident_blocks(const LaunchWork& work, const Gpu& gpu);

/// A rough count, which only has to rank the schedules of one task.
double launch_cycles(const LaunchWork& work, const Gpu& gpu);

/// Adds the work of combining `sums` accumulators across `partners` threads.
void add_combining(LaunchWork& work, double sums, double partners);

}  // namespace lw::cycles
