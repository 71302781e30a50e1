#include "compiler/target/instructions.h"

#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <set>

#include "support/base/error.h"

namespace lw::inline target {
namespace {

using enum loopwright::DType;
constexpr auto kTiles = Instruction::Registers::Tiles;

// clang-format off
constexpr auto kInstructions = std::to_array<Instruction>({
    // name        isa       feature       rows columns depth a     b     sums intrinsic                                cycles
    {"vpmaddwd",   "sse2",   "",           1,   4,      2,    I16,  I16,  I32, "llvm.x86.sse2.pmadd.wd",                0.67, 1},
    {"vpmaddwd",   "avx2",   "",           1,   8,      2,    I16,  I16,  I32, "llvm.x86.avx2.pmadd.wd",                0.6,  1},
    {"vpmaddwd",   "avx512", "",           1,   16,     2,    I16,  I16,  I32, "llvm.x86.avx512.pmaddw.d.512",          1,    1},
    {"vpmaddubsw", "avx2",   "",           1,   8,      4,    U8,   I8,   I32, "llvm.x86.avx2.pmadd.ub.sw",             1,    2, true},
    {"vpmaddubsw", "avx512", "",           1,   16,     4,    U8,   I8,   I32, "llvm.x86.avx512.pmaddubs.w.512",        1.5,  2, true},
    {"vpdpbusd",   "avx2",   "avxvnni",    1,   8,      4,    U8,   I8,   I32, "llvm.x86.avx512.vpdpbusd.256",          0.5},
    {"vpdpbusd",   "avx512", "avx512vnni", 1,   16,     4,    U8,   I8,   I32, "llvm.x86.avx512.vpdpbusd.512",          0.5},
    {"vpmaddubsw_t", "avx2", "",           1,   8,      4,    I8,   U8,   I32, "llvm.x86.avx2.pmadd.ub.sw",             1,    2, true},
    {"vpmaddubsw_t", "avx512", "",         1,   16,     4,    I8,   U8,   I32, "llvm.x86.avx512.pmaddubs.w.512",        1.5,  2, true},
    {"vpdpbusd_t", "avx2",   "avxvnni",    1,   8,      4,    I8,   U8,   I32, "llvm.x86.avx512.vpdpbusd.256",          0.5},
    {"vpdpbusd_t", "avx512", "avx512vnni", 1,   16,     4,    I8,   U8,   I32, "llvm.x86.avx512.vpdpbusd.512",          0.5},
    {"vpdpwssd",   "avx2",   "avxvnni",    1,   8,      2,    I16,  I16,  I32, "llvm.x86.avx512.vpdpwssd.256",          0.5},
    {"vpdpwssd",   "avx512", "avx512vnni", 1,   16,     2,    I16,  I16,  I32, "llvm.x86.avx512.vpdpwssd.512",          0.5},
    {"vdpbf16ps",  "avx512", "avx512bf16", 1,   16,     2,    BF16, BF16, F32, "llvm.x86.avx512bf16.dpbf16ps.512",      2},
    {"tdpbusd",    "",       "amx-int8",   16,  16,     64,   U8,   I8,   I32, "llvm.x86.tdpbusd",                      16,   0, false, kTiles},
    {"tdpbssd",    "",       "amx-int8",   16,  16,     64,   I8,   I8,   I32, "llvm.x86.tdpbssd",                      16,   0, false, kTiles},
    {"tdpbf16ps",  "",       "amx-bf16",   16,  16,     32,   BF16, BF16, F32, "llvm.x86.tdpbf16ps",                    16,   0, false, kTiles},
    {"sdot",       "neon",   "dotprod",    1,   4,      4,    I8,   I8,   I32, "llvm.aarch64.neon.sdot",                0.5},
    {"udot",       "neon",   "dotprod",    1,   4,      4,    U8,   U8,   I32, "llvm.aarch64.neon.udot",                0.5},
    {"usdot",      "neon",   "i8mm",       1,   4,      4,    U8,   I8,   I32, "llvm.aarch64.neon.usdot",               0.5},
    {"smmla",      "neon",   "i8mm",       2,   2,      8,    I8,   I8,   I32, "llvm.aarch64.neon.smmla",               0.5,  3},
    {"usmmla",     "neon",   "i8mm",       2,   2,      8,    U8,   I8,   I32, "llvm.aarch64.neon.usmmla",              0.5,  3},
    {"bfmmla",     "neon",   "bf16",       2,   2,      4,    BF16, BF16, F32, "llvm.aarch64.neon.bfmmla",              1,    3},
});
// clang-format on

}  // namespace

std::span<const Instruction> instruction_table() { return kInstructions; }

const Instruction& instruction_named(std::string_view name) {
  const auto* found = std::ranges::find(kInstructions, name, &Instruction::name);
  if (found != kInstructions.end()) return *found;
  std::set<std::string_view> names;
  for (const Instruction& instruction : kInstructions) names.insert(instruction.name);
  fail("there is no instruction {}; there are {}", name, fmt::join(names, ", "));
}

}  // namespace lw::inline target
