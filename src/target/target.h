#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>

namespace lw {

/// What a machine has. Schedules read their limits from here, never from constants.
struct Target {
  /// The instruction set: "sse2", "avx2", "avx512" or "neon".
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
  /// What the user allows one kernel: bytes of scratch memory over all threads, and of machine code.
  std::optional<std::int64_t> max_scratch_bytes;
  std::optional<std::int64_t> max_code_bytes;
  /// Whether the user allows a task's other variants, which round differently.
  bool allows_variants = true;

  /// The elements of this size in one vector. Narrow ones mostly come from 32-bit values, so they count as
  /// those.
  [[nodiscard]] int lanes(int element_bytes) const {
    return vector_bytes / (element_bytes < 4 ? 4 : element_bytes);
  }

  [[nodiscard]] bool is_foreign() const { return processor.empty(); }
  /// As a compiler's triple has it.
  [[nodiscard]] std::string_view architecture() const { return isa == "neon" ? "aarch64" : "x86_64"; }

  /// "isa/processor", then the user's restrictions: what records are filed under, with `threads`.
  [[nodiscard]] std::string key() const;
};

/// `name` is "host", or an instruction set that the host has. 0 threads means every available core.
Target find_target(std::string_view name = "host", int threads = 0);

/// The same, but an instruction set that the host lacks gives a typical machine that has it.
Target find_any_target(std::string_view name, int threads);

}  // namespace lw
