#include "compiler/codegen/tile_emulator.h"

#include <ucontext.h>

#include <array>
#include <bit>
#include <csignal>
#include <cstring>

namespace lw::testing {

#if defined(__x86_64__)

namespace {

constexpr size_t kLines = 16;
constexpr size_t kLineBytes = 64;
using Tile = std::array<std::array<std::uint8_t, kLineBytes>, kLines>;

thread_local std::array<Tile, 8> tiles;
thread_local bool is_configured = false;

/// An instruction with a three-byte VEX prefix.
class Decoded {
 public:
  enum Prefix : std::uint8_t { kNone, k66, kF3, kF2 };

  explicit Decoded(greg_t* registers)
      : registers_(registers), code_(std::bit_cast<const std::uint8_t*>(registers[REG_RIP])) {
    if (code_[0] != 0xc4) std::abort();
    if (mode() == 3) return;
    unsigned base = rm();
    if (base == 4) {
      const unsigned sib = code_[length++];
      const unsigned index = ((sib >> 3U) & 7U) | ((code_[1] & 0x40U) == 0 ? 8 : 0);
      pitch = index == 4 ? 0 : general(index) << (sib >> 6U);
      base = sib & 7U;
    }
    const bool is_relative = mode() == 0 && base == 5;
    const size_t bytes = mode() == 2 || is_relative ? 4 : mode();
    std::int32_t displacement = 0;
    std::memcpy(&displacement, code_ + length, bytes);
    if (bytes == 1) displacement = (displacement ^ 0x80) - 0x80;
    length += static_cast<greg_t>(bytes);
    const greg_t start =
        is_relative ? registers[REG_RIP] + length : general(base | ((code_[1] & 0x20U) == 0 ? 8 : 0));
    address = std::bit_cast<std::uint8_t*>(start + displacement);
  }

  [[nodiscard]] unsigned prefix() const { return code_[2] & 3U; }
  [[nodiscard]] unsigned opcode() const { return code_[3]; }
  [[nodiscard]] unsigned mode() const { return code_[4] >> 6U; }
  [[nodiscard]] unsigned reg() const { return (code_[4] >> 3U) & 7U; }
  [[nodiscard]] unsigned rm() const { return code_[4] & 7U; }
  [[nodiscard]] unsigned third() const { return (~unsigned{code_[2]} >> 3U) & 15U; }

  greg_t length = 5;
  std::uint8_t* address = nullptr;
  greg_t pitch = 0;

 private:
  [[nodiscard]] greg_t general(unsigned number) const {
    constexpr std::array kPlaces{REG_RAX, REG_RCX, REG_RDX, REG_RBX, REG_RSP, REG_RBP, REG_RSI, REG_RDI,
                                 REG_R8,  REG_R9,  REG_R10, REG_R11, REG_R12, REG_R13, REG_R14, REG_R15};
    return registers_[kPlaces[number]];
  }

  const greg_t* registers_;
  const std::uint8_t* code_;
};

bool has_full_shapes(const std::uint8_t* shapes) {
  bool is_full = shapes[0] == 1;
  for (size_t tile = 0; tile < tiles.size(); ++tile)
    is_full = is_full && shapes[16 + (2 * tile)] == kLineBytes && shapes[48 + tile] == kLines;
  return is_full;
}

/// Adds the products of the elements in two words to a third.
void add_products(const Decoded& instruction, const std::uint8_t* a, const std::uint8_t* b,
                  std::uint8_t* sum) {
  std::uint32_t bits = 0;
  std::memcpy(&bits, sum, sizeof bits);
  const auto real = [](const std::uint8_t* half) {
    return std::bit_cast<float>((unsigned{half[1]} << 24U) | (unsigned{half[0]} << 16U));
  };
  if (instruction.opcode() == 0x5c) {
    bits = std::bit_cast<std::uint32_t>(std::bit_cast<float>(bits) + (real(a) * real(b)) +
                                        (real(a + 2) * real(b + 2)));
  } else {
    const auto is_signed = [](int byte) { return (byte ^ 0x80) - 0x80; };
    for (size_t k = 0; k < 4; ++k)
      bits += (instruction.prefix() == Decoded::kF2 ? is_signed(a[k]) : a[k]) * is_signed(b[k]);
  }
  std::memcpy(sum, &bits, sizeof bits);
}

void emulate(int /*signal*/, siginfo_t* /*details*/, void* context) {
  greg_t* registers = static_cast<ucontext_t*>(context)->uc_mcontext.gregs;
  const Decoded instruction(registers);
  registers[REG_RIP] += instruction.length;
  if (instruction.opcode() == 0x49) {
    is_configured = instruction.address != nullptr && has_full_shapes(instruction.address);
    tiles = {};
    return;
  }
  // A processor that has AMX but may not use it still runs the configuration itself.
  if (!is_configured && !__builtin_cpu_supports("avx512bf16")) std::abort();
  Tile& tile = tiles[instruction.reg()];
  for (size_t line = 0; line < kLines; ++line) {
    if (instruction.opcode() == 0x4b) {
      std::uint8_t* memory = instruction.address + (static_cast<greg_t>(line) * instruction.pitch);
      const bool loads = instruction.prefix() == Decoded::kF2;
      std::memcpy(loads ? tile[line].data() : memory, loads ? memory : tile[line].data(), kLineBytes);
      continue;
    }
    for (size_t word = 0; word < kLineBytes; word += 4) {
      for (size_t k = 0; k < kLines; ++k)
        add_products(instruction, &tiles[instruction.rm()][line][4 * k], &tiles[instruction.third()][k][word],
                     &tile[line][word]);
    }
  }
}

}  // namespace

std::optional<Target> target_with_tiles() {
  struct sigaction action{};
  action.sa_sigaction = emulate;
  action.sa_flags = SA_SIGINFO;
  sigaction(SIGILL, &action, nullptr);
  Target target = find_target("host", 2);
  target.features = {"amx-bf16", "amx-int8"};
  return target;
}

#else

std::optional<Target> target_with_tiles() { return std::nullopt; }

#endif

}  // namespace lw::testing
