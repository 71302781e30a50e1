#include <gmock/gmock.h>

#include "compiler/codegen/kernel_check.h"
#include "compiler/lower/lower.h"
#include "compiler/rules/derive.h"
#include "compiler/rules/targets.h"
#include "frontend/lang/parse.h"

namespace lw::testing {
namespace {

using namespace lw::rules;

using ::testing::HasSubstr;
using ::testing::Not;

constexpr std::string_view kPadding =
    "P[y < H + 2, x < H + 2, c < C] = select(y >= 1 && y <= H && x >= 1 && x <= H, X[y - 1, x - 1, c], 0)\n";

Computation grouped(int side, int stride, int groups, int channels, int filters) {
  return lang::parse_computation(fmt::format(
      "size H = {}, S = {}, G = {}, K = {}, F = {}, C = G * K, O = (H - 1) / S + 1\n"
      "input X: f32[H, H, C]\nconst W: f32[G * F, K, 3, 3]\n{}"
      "output Y[y < O, x < O, o < G * F] = sum(r < 3, s < 3, c < K) P[y * S + r, x * S + s, o / F * K + c] * "
      "W[o, c, r, s]",
      side, stride, groups, channels, filters, kPadding));
}

Computation depthwise(int side, int channels) {
  return lang::parse_computation(
      fmt::format("size H = {}, C = {}\ninput X: f32[H, H, C]\nconst W: f32[C, 3, 3]\n{}"
                  "output Y[y < H, x < H, o < C] = sum(r < 3, s < 3) P[y + r, x + s, o] * W[o, r, s]",
                  side, channels, kPadding));
}

/// A product that widens an image, and a depthwise convolution of its result.
Computation widened(int side, int stride, int depth, int channels) {
  return lang::parse_computation(
      fmt::format("size H = {}, S = {}, K = {}, C = {}, O = (H - 1) / S + 1\n"
                  "input I: f32[H, H, K]\nconst A: f32[C, K]\nconst W: f32[C, 3, 3]\n"
                  "T[y < H, x < H, c < C] = sum(k < K) I[y, x, k] * A[c, k]\nX[y < H, x < H, c < C] = "
                  "max(T[y, x, c], 1)\n{}"
                  "output Y[y < O, x < O, c < C] = sum(r < 3, s < 3) P[y * S + r, x * S + s, c] * W[c, r, s]",
                  side, stride, depth, channels, kPadding));
}

lower::Program lowered(const Computation& computation, const Target& target = kAvx2) {
  return lower::lower(computation, default_schedule(computation, target), target);
}

/// Small images keep the tiles, and so the time to compile their bounds checks, short.
void expect_right(const Computation& computation) {
  EXPECT_TRUE(matches_interpreter(computation, default_schedule(computation, CheckOptions().target)));
}

TEST(Windows, SmallGroupsAreRight) {
  expect_right(grouped(2, 1, 3, 4, 4));
  expect_right(grouped(3, 2, 2, 5, 8));
  expect_right(grouped(2, 1, 4, 3, 2));
  expect_right(grouped(2, 1, 4, 1, 2));
}

TEST(Windows, AVectorSpansSeveralSmallGroups) {
  for (const Target& target : {kAvx2, kAvx512}) {
    for (const auto& [channels, filters] : {std::pair(4, 4), {8, 8}, {1, 2}, {1, 3}, {6, 6}}) {
      const std::string loops = lower::to_text(lowered(grouped(14, 1, 16, channels, filters), target).run);
      EXPECT_THAT(loops, HasSubstr(fmt::format("<{}> Y[", target.lanes(4))));
      EXPECT_THAT(loops, Not(HasSubstr(fmt::format("<{}> Y[", std::min(filters, 4)))));
    }
  }
}

TEST(Windows, ThreadsShareASmallImageByChannels) {
  const Computation small = depthwise(7, 250);
  EXPECT_THAT(to_text(default_schedule(small, kAvx2)), HasSubstr("parallel Y.o.o.o"));
  EXPECT_THAT(to_text(default_schedule(depthwise(28, 250), kAvx2)), HasSubstr("parallel Y.y.chunk"));
}

TEST(Windows, AProductIsMadeAPieceAtATimeForItsWindow) {
  EXPECT_LE(lowered(widened(112, 2, 16, 96)).buffer("X").bytes(), kAvx2.l2_bytes / 2);
  EXPECT_LE(lowered(widened(7, 1, 160, 960)).buffer("X").elements, 7 * 7 * 960 / 4);
}

TEST(Windows, PiecesOfADeepProductDoNotOverlap) {
  EXPECT_EQ(lowered(widened(56, 1, 256, 256)).buffer("X").elements, 56 * 56 * 256);
}

TEST(Windows, PiecesOfAProductAreRight) {
  for (const Computation& each : {widened(5, 2, 3, 27), widened(2, 1, 6, 131)}) {
    EXPECT_THAT(to_text(default_schedule(each, kAvx2)), HasSubstr("compute X at "));
    expect_right(each);
  }
}

}  // namespace
}  // namespace lw::testing
