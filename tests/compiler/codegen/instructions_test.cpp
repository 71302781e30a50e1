#include <gmock/gmock.h>

#include "compiler/codegen/cpu/instruction_trial.h"
#include "compiler/codegen/cpu/kernel.h"
#include "compiler/codegen/kernel_check.h"
#include "compiler/codegen/random_product.h"
#include "compiler/codegen/tile_emulator.h"
#include "compiler/lower/lower.h"
#include "compiler/rules/derive.h"
#include "frontend/lang/parse.h"

namespace lw::testing {
namespace {

using ::testing::HasSubstr;
using ::testing::Not;

std::string default_assembly(const std::string& text, const Target& target) {
  const Computation computation = lang::parse_computation(text);
  return codegen::assembly_text(
      lower::lower(computation, rules::default_schedule(computation, target), target), target);
}

std::string refusal_of(const std::string& text, const std::string& schedule) {
  try {
    lower::lower(lang::parse_computation(text), lang::parse_schedule(schedule), find_target());
  } catch (const Error& error) {
    return error.what();
  }
  return "";
}

TEST(Instructions, AreChosenWithNoScheduleAndSelectedInTheAssembly) {
  for (const Instruction& instruction : instruction_table()) {
    const std::string_view isa = instruction.has_tiles() ? "avx512" : instruction.isa;
    Target target = find_any_target(
        instruction.feature.empty() ? std::string(isa) : fmt::format("{}+{}", isa, instruction.feature), 1);
    // It may be slower than another, or than f32, on a typical machine.
    for (const Instruction* other : target.instructions())
      target.timed_cycles[std::string(other->name)] = 100;
    target.timed_cycles[std::string(instruction.name)] = 0.5;
    const std::string_view name = instruction.name.substr(0, instruction.name.find('_'));
    EXPECT_THAT(default_assembly(product_for(instruction, 96, 64, 128), target),
                HasSubstr(name.substr(name[0] == 'v' ? 1 : 0)))
        << target.name();
  }
}

TEST(Instructions, OfVnniAreNotTakenApart) {
  const std::string text = product_for(instruction_named("vpdpwssd"), 384, 256, 512);
  for (const char* name : {"avx2+avxvnni", "avx512+avx512vnni"})
    EXPECT_THAT(default_assembly(text, find_any_target(name, 1)), Not(HasSubstr("vpmaddwd"))) << name;
}

TEST(Instructions, ThatSaturateAreKeptFromLargeOperands) {
  const std::string text = product_for(instruction_named("vpdpbusd"), 48, 32, 64);
  const std::string assembly = default_assembly(text, find_any_target("avx2", 1));
  EXPECT_THAT(assembly, HasSubstr("vpmaddwd"));
  EXPECT_THAT(assembly, Not(HasSubstr("vpmaddubsw")));
  const std::string tile =
      "split C.k by 4 into o, t\nreorder o, t, C.i, C.j\nunroll C.i\nvectorize C.j\ntensorize t with ";
  EXPECT_EQ(refusal_of(text, tile + "vpdpbusd"), "");
  EXPECT_THAT(refusal_of(text, tile + "vpmaddubsw"), HasSubstr("by way of i16, which may not be exact"));
  EXPECT_THAT(refusal_of(text, tile + "sdot"), HasSubstr("multiplies i8 by i8"));
  EXPECT_THAT(refusal_of(text, tile + "vpmaddwd"), HasSubstr("sums 2 terms"));
  EXPECT_THAT(refusal_of(text, tile + "dot"), HasSubstr("there is no instruction dot"));
  EXPECT_THAT(refusal_of(text, "split C.k by 4 into o, t\ntensorize t with vpdpbusd"),
              HasSubstr("nothing but unrolled rows"));
  EXPECT_THAT(refusal_of(text, "retype W as u8"), HasSubstr("may not hold all the values"));
}

TEST(Instructions, OfThisMachinePassTheirTrial) {
  for (const std::optional<Target>& host : {std::optional(find_target()), target_with_tiles()}) {
    if (!host) continue;
    for (const Instruction* instruction : host->instructions())
      EXPECT_GT(codegen::try_instruction(*instruction, *host).value_or(0), 0) << instruction->name;
  }
}

class TensorizedKernels : public ::testing::TestWithParam<std::string_view> {};

TEST_P(TensorizedKernels, AreRightInEverySketch) {
  const Computation computation = lang::parse_computation(GetParam());
  for (const std::optional<Target>& target : {std::optional(find_target("host", 2)), target_with_tiles()}) {
    if (!target) continue;
    bool is_tensorized = false;
    for (const rules::DerivedSketch& derived : rules::derive_sketches(computation, *target)) {
      const Schedule schedule = derived.sketch.fill(derived.suggested);
      if (to_text(schedule).find("tensorize") == std::string::npos) continue;
      is_tensorized = true;
      EXPECT_TRUE(matches_interpreter(computation, schedule, {.fill = extreme_operand, .target = *target}));
    }
    EXPECT_TRUE(is_tensorized) << target->name();
  }
}

INSTANTIATE_TEST_SUITE_P(Kernels, TensorizedKernels,
                         ::testing::Values(R"(input A: u8[35, 131]
const B: i8[37, 131]
const Z: i8[37]
output C[i < 35, j < 37] = sum(k < 131) (i32(A[i, k]) - 3) * (i32(B[j, k]) - i32(Z[j])))",
                                           R"(input A: i8[2, 70, 40]
input B: i8[2, 70, 33]
output C[n < 2, i < 40, j < 33] = sum(k < 70) i32(A[n, k, i]) * i32(B[n, k, j]))",
                                           R"(input X: u8[7, 9, 64]
const W: i8[32, 64, 3, 3]
P[y < 9, x < 11, c < 64] = select(y >= 1 && y < 8 && x >= 1 && x < 10, X[y - 1, x - 1, c], 7)
S[y < 7, x < 9, f < 32] = sum(r < 3, s < 3, c < 64) i32(P[y + r, x + s, c]) * i32(W[f, c, r, s])
output Y[y < 7, x < 9, f < 32] = u8(round(f32(S[y, x, f]) / 4096) + f32(X[y, x, f])))"));

}  // namespace
}  // namespace lw::testing
