#pragma once

#include <cstdint>
#include <map>
#include <optional>
#include <set>
#include <string>
#include <string_view>
#include <vector>

#include "compiler/target/instructions.h"

namespace lw::inline target {

/// A GPU loads so many bytes at once, from a multiple of that.
inline constexpr std::int64_t kGpuVectorBytes = 16;

/// A device of CUDA or OpenCL. The defaults are an H100's.
struct Gpu {
  /// As the driver counts them. CUDA has no platforms.
  int platform = 0;
  int device = 0;
  std::int64_t multiprocessors = 132;
  // For one block.
  std::int64_t max_threads = 1024;
  std::int64_t max_shared_bytes = 227 << 10;
  // OpenCL does not tell these, and they have held for every NVIDIA GPU that NVRTC compiles for.
  std::int64_t registers = 65536;
  std::int64_t max_registers_per_thread = 255;
  std::int64_t warp = 32;
};

/// What a core takes for its work: the constants of the cycle model. `make bench-cycles` fits them to a
/// machine.
struct Costs {
  /// The vector operations that start in a cycle. As many loads do, and half as many stores.
  double issue_width = 2;

  // The bytes that one core gets in a cycle, while it computes and the other cores read too.
  double l2_bytes = 28;
  double l3_bytes = 11;
  /// Of what an earlier pass wrote, perhaps on another core.
  double handed_over_bytes = 2.5;
  double memory_bytes = 4;

  /// Of the time to fetch data, what no prefetching hides behind the arithmetic.
  double exposed_share = 0.45;

  // The rest are cycles.
  /// Waiting for the first lines in a page, before the processor fetches ahead.
  double page = 100;
  /// Starting a nest of loops, and leaving it.
  double loop = 16;
  /// Handing out a parallel loop, and waiting for its last chunk.
  double fork = 3000;
  /// Claiming one chunk.
  double chunk = 60;
  /// A division or a square root of a vector.
  double division = 5;
  /// An `exp`, `tanh` or `erf` of a vector.
  double exponential = 9;
  /// A call of the C library for one element, as for `sin`.
  double call = 25;
};

/// What a machine has. Schedules read their limits from here, never from constants.
struct Target {
  /// The instruction set: "sse2", "avx2", "avx512" or "neon"; or "cuda" or "opencl".
  std::string isa;
  /// The processor's vendor, family and model, as one word. Empty for a machine other than this one.
  std::string processor;
  int vector_bytes = 16;
  int vector_registers = 16;
  /// Independent multiply-adds that must be in flight to keep a core busy: units times latency.
  int fma_in_flight = 8;
  std::int64_t l1_bytes = 32 << 10;
  std::int64_t l2_bytes = 512 << 10;
  std::int64_t l3_bytes = 8 << 20;
  int threads = 1;
  Costs costs;
  /// What the user allows one kernel: bytes of scratch memory over all threads, and of machine code.
  std::optional<std::int64_t> max_scratch_bytes;
  std::optional<std::int64_t> max_code_bytes;
  /// Whether the user allows a task's other variants, which round differently.
  bool allows_variants = true;
  /// With one, `processor` is its name, `l3_bytes` its last cache, and `threads` 1.
  std::optional<Gpu> gpu;
  /// The extensions of the instruction set that code may use, by LLVM's names.
  std::set<std::string, std::less<>> features;
  /// By name, the cycles of the instructions that have been timed on this machine.
  std::map<std::string, double, std::less<>> timed_cycles;

  /// Its entries in the table of instructions.
  [[nodiscard]] std::vector<const Instruction*> instructions() const;
  /// Its entry of this name, or null.
  [[nodiscard]] const Instruction* find_instruction(std::string_view name) const;
  [[nodiscard]] double cycles_of(const Instruction& instruction) const;
  /// Whether some instruction multiplies bf16 clearly faster than its vectors multiply f32.
  [[nodiscard]] bool gains_from_bf16() const;

  /// The elements of this size in one vector. A GPU's vectors have at most four.
  [[nodiscard]] int lanes(int element_bytes) const {
    return vector_bytes / (gpu && element_bytes < 4 ? 4 : element_bytes);
  }
  [[nodiscard]] bool is_foreign() const { return processor.empty(); }
  /// As a compiler's triple has it.
  [[nodiscard]] std::string_view architecture() const { return isa == "neon" ? "aarch64" : "x86_64"; }

  /// "isa/processor", then the user's restrictions: what records are filed under, with `threads`.
  [[nodiscard]] std::string key() const;
  /// The key and the threads, for people to read.
  [[nodiscard]] std::string hardware() const;
  /// What `find_target` finds it by.
  [[nodiscard]] std::string name() const;
};

/// `name` is "host", an instruction set that the host has, "cuda[:DEVICE]" or "opencl[:PLATFORM:DEVICE]". An
/// instruction set has only the extensions that follow it, as in "avx2+avxvnni". 0 threads means every
/// available core.
Target find_target(std::string_view name = "host", int threads = 0);

/// Refuses the name of a GPU. `job` completes "... is for CPU targets".
void require_cpu(std::string_view name, std::string_view job);

/// The same as `find_target` for a CPU, but an instruction set that the host lacks gives a typical machine
/// that has it.
Target find_any_target(std::string_view name, int threads);

}  // namespace lw::inline target
