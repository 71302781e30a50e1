#include "compiler/target/target.h"

#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <cctype>
#include <cstring>
#include <fstream>
#include <vector>

#if defined(__x86_64__)
#include <cpuid.h>
#endif

#include "compiler/target/caches.h"
#include "compiler/target/gpu_target.h"
#include "support/base/error.h"
#include "support/runtime/thread_pool.h"

namespace lw::inline target {
namespace {

constexpr int kMaxThreads = 1024;

/// Typical machines, the widest of an architecture first.
std::vector<Target> known_targets() {
  // The second-level cache is as wide as the vectors, but the third is no faster for them.
  return {{.isa = "avx512",
           .vector_bytes = 64,
           .vector_registers = 32,
           .l2_bytes = 1 << 20,
           .costs = {.l2_bytes = 56}},
          {.isa = "avx2", .vector_bytes = 32},
          {.isa = "sse2"},
          // Wide cores have four units. Narrow ones lose nothing by as many accumulators, with 32 registers.
          {.isa = "neon", .vector_registers = 32, .fma_in_flight = 16}};
}

#if defined(__x86_64__)

std::string processor_name() {
  unsigned signature = 0;
  std::array<unsigned, 3> words{};
  __cpuid(0, signature, words[0], words[2], words[1]);
  std::string vendor(sizeof words, ' ');
  std::memcpy(vendor.data(), words.data(), sizeof words);
  std::erase_if(vendor, [](unsigned char letter) { return std::isalnum(letter) == 0; });

  __cpuid(1, signature, words[0], words[1], words[2]);
  const unsigned family = ((signature >> 8U) & 0xfU) + ((signature >> 20U) & 0xffU);
  const unsigned model = ((signature >> 4U) & 0xfU) | ((signature >> 12U) & 0xf0U);
  return fmt::format("{}-{}-{}", vendor, family, model);
}

bool host_has(std::string_view isa) {
  if (isa == "avx512") return __builtin_cpu_supports("x86-64-v4");
  return isa == "avx2" ? __builtin_cpu_supports("x86-64-v3") : isa == "sse2";
}

/// A latency of five cycles, not four.
bool has_slow_fma() {
  return __builtin_cpu_is("haswell") || __builtin_cpu_is("broadwell") || __builtin_cpu_is("znver2");
}

#elif defined(__aarch64__)

std::string processor_name() {
  std::uint64_t id = 0;
  std::ifstream("/sys/devices/system/cpu/cpu0/regs/identification/midr_el1") >> std::hex >> id;
  return fmt::format("arm-{:x}-{:x}", (id >> 24U) & 0xffU, (id >> 4U) & 0xfffU);
}

bool host_has(std::string_view isa) { return isa == "neon"; }

bool has_slow_fma() { return false; }

#else
#error "Loopwright runs on x86-64 and AArch64"
#endif

/// A level that the kernel does not describe keeps its typical size.
void set_cache_sizes(Target& target) {
  const Caches& caches = host_caches();
  if (caches.l1_bytes > 0) target.l1_bytes = caches.l1_bytes;
  if (caches.l2_bytes > 0) target.l2_bytes = caches.l2_bytes;
  if (caches.l3_share_bytes > 0) target.l3_bytes = caches.usable_l3_bytes(target.threads);
}

/// The widest instruction set comes first.
std::vector<Target> host_targets() {
  std::vector<Target> targets = known_targets();
  std::erase_if(targets, [](const Target& target) { return !host_has(target.isa); });
  for (Target& target : targets) {
    if (target.isa == "avx2" && has_slow_fma()) target.fma_in_flight = 10;
    target.processor = processor_name();
  }
  return targets;
}

}  // namespace

std::string Target::key() const {
  std::string key = isa + "/" + processor;
  if (max_scratch_bytes) key += fmt::format("/scratch={}", *max_scratch_bytes);
  if (max_code_bytes) key += fmt::format("/code={}", *max_code_bytes);
  if (!allows_variants) key += "/no-variants";
  return key;
}

std::string Target::hardware() const { return fmt::format("{}, {} threads", key(), threads); }

std::string Target::name() const {
  if (!gpu) return isa;
  return isa == "cuda" ? fmt::format("cuda:{}", gpu->device)
                       : fmt::format("opencl:{}:{}", gpu->platform, gpu->device);
}

void require_cpu(std::string_view name, std::string_view job) {
  if (names_gpu(name)) fail("{} is for CPU targets, not for {}", job, name);
}

Target find_target(std::string_view name, int threads) {
  if (threads < 0 || threads > kMaxThreads) {
    fail("cannot use {} threads: give 1 to {}, or 0 for every core", threads, kMaxThreads);
  }
  if (names_gpu(name)) return find_gpu(name);
  static const std::vector<Target> targets = host_targets();
  const auto found = name == "host" ? targets.begin() : std::ranges::find(targets, name, &Target::isa);
  if (found == targets.end()) {
    std::string names = "host";
    for (const Target& target : targets) names += ", " + target.isa;
    fail("this machine has no target '{}'; it has {}. For a GPU, write cuda or opencl", name, names);
  }
  Target target = *found;
  target.threads = threads == 0 ? std::min(lw_available_cores(), kMaxThreads) : threads;
  set_cache_sizes(target);
  return target;
}

Target find_any_target(std::string_view name, int threads) {
  if (name == "host" || host_has(name)) return find_target(name, threads);
  std::string names = "host";
  for (Target& target : known_targets()) {
    names += ", " + target.isa;
    if (target.isa != name) continue;
    target.threads = find_target("host", threads).threads;
    return target;
  }
  fail("there is no target '{}'; the targets are {}", name, names);
}

}  // namespace lw::inline target
