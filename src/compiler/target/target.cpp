#include "compiler/target/target.h"

#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <cctype>
#include <cstring>
#include <fstream>
#include <functional>
#include <vector>

#if defined(__x86_64__)
#include <cpuid.h>
#endif

#include "compiler/target/caches.h"
#include "compiler/target/gpu_target.h"
#include "support/base/error.h"
#include "support/runtime/features.h"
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

using Features = std::set<std::string, std::less<>>;

/// Every processor with AMX has AVX-512.
Features extensions_of(std::string_view isa) {
  Features features;
  for (const Instruction& instruction : instruction_table()) {
    if (!instruction.feature.empty() && isa == (instruction.has_tiles() ? "avx512" : instruction.isa))
      features.emplace(instruction.feature);
  }
  return features;
}

std::string_view isa_in(std::string_view name) { return name.substr(0, name.find('+')); }

Features features_in(std::string_view name) {
  const std::string_view isa = isa_in(name);
  const Features known = extensions_of(isa);
  Features features;
  for (name.remove_prefix(isa.size()); !name.empty();) {
    const std::string_view feature = isa_in(name.substr(1));
    if (known.empty()) fail("{} takes no extensions", isa);
    if (!known.contains(feature))
      fail("{} has no extension '{}'; it has {}", isa, feature, fmt::join(known, ", "));
    features.emplace(feature);
    name.remove_prefix(1 + feature.size());
  }
  return features;
}

bool host_has_feature(const std::string& feature) { return lw_has_feature(feature.c_str()); }

}  // namespace

std::vector<const Instruction*> Target::instructions() const {
  std::vector<const Instruction*> own;
  for (const Instruction& entry : instruction_table()) {
    if ((entry.isa.empty() || entry.isa == isa) &&
        (entry.feature.empty() || features.contains(entry.feature)))
      own.push_back(&entry);
  }
  return own;
}

const Instruction* Target::find_instruction(std::string_view name) const {
  const std::vector<const Instruction*> own = instructions();
  const auto found = std::ranges::find(own, name, &Instruction::name);
  return found == own.end() ? nullptr : *found;
}

double Target::cycles_of(const Instruction& instruction) const {
  const auto timed = timed_cycles.find(instruction.name);
  return timed == timed_cycles.end() ? instruction.cycles : timed->second;
}

bool Target::gains_from_bf16() const {
  // Rounding the operands takes time too.
  constexpr double kClearGain = 1.3;
  return std::ranges::any_of(instructions(), [&](const Instruction* each) {
    const double rate = static_cast<double>(each->rows * each->columns * each->depth) / cycles_of(*each);
    return each->row_type == DType::BF16 && rate > kClearGain * costs.issue_width * lanes(sizeof(float));
  });
}

std::string Target::key() const {
  std::string key = isa + "/" + processor;
  if (max_scratch_bytes) key += fmt::format("/scratch={}", *max_scratch_bytes);
  if (max_code_bytes) key += fmt::format("/code={}", *max_code_bytes);
  if (!allows_variants) key += "/no-variants";
  return key;
}

std::string Target::hardware() const { return fmt::format("{}, {} threads", key(), threads); }

std::string Target::name() const {
  if (!gpu) return features.empty() ? isa : fmt::format("{}+{}", isa, fmt::join(features, "+"));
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
  if (name.starts_with("host+"))
    fail("host has all its extensions; to choose some, name an instruction set, as in avx2+avxvnni");
  static const std::vector<Target> targets = host_targets();
  const auto found =
      name == "host" ? targets.begin() : std::ranges::find(targets, isa_in(name), &Target::isa);
  if (found == targets.end()) {
    std::string names = "host";
    for (const Target& target : targets) names += ", " + target.isa;
    fail("this machine has no target '{}'; it has {}. For a GPU, write cuda or opencl", name, names);
  }
  Target target = *found;
  target.features = name == "host" ? extensions_of(target.isa) : features_in(name);
  if (name == "host") std::erase_if(target.features, std::not_fn(host_has_feature));
  for (const std::string& feature : target.features) {
    if (!host_has_feature(feature))
      fail("this machine lacks {}, or does not let this process use it", feature);
  }
  target.threads = threads == 0 ? std::min(lw_available_cores(), kMaxThreads) : threads;
  set_cache_sizes(target);
  return target;
}

Target find_any_target(std::string_view name, int threads) {
  if (name == "host") return find_target(name, threads);
  if (host_has(isa_in(name))) {
    Target target = find_target(isa_in(name), threads);
    target.features = features_in(name);
    return target;
  }
  std::string names = "host";
  for (Target& target : known_targets()) {
    names += ", " + target.isa;
    if (target.isa != isa_in(name)) continue;
    target.features = features_in(name);
    target.threads = find_target("host", threads).threads;
    return target;
  }
  fail("there is no target '{}'; the targets are {}", name, names);
}

}  // namespace lw::inline target
