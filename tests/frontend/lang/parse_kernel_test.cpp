#include <gmock/gmock.h>

#include "compiler/ir/printer.h"
#include "frontend/lang/kernel_sizes.h"
#include "frontend/lang/parse.h"
#include "support/base/error_text.h"

namespace lw::lang {
namespace {

using testing::ElementsAre;
using testing::HasSubstr;
using testing::StartsWith;

constexpr std::string_view kProduct = R"(size N = 32
input A: f32[N, N]
output C[i < N, j < N] = sum(k < N) A[i, k] * A[k, j]
)";

std::string with_section(std::string_view schedule) {
  return fmt::format("{}schedule:{}", kProduct, schedule);
}

Sketch sketch_in(const KernelSource& source) {
  EXPECT_TRUE(source.schedule.has_value());
  return source.schedule.value_or(Sketch());
}

Sketch sketch_of(std::string_view schedule) {
  return sketch_in(parse_kernel(kProduct, "k.lw", {}, schedule, "s"));
}

std::string error_of(std::string_view schedule) {
  return error_text([&] { parse_kernel(kProduct, "k.lw", {}, schedule, "s"); });
}

TEST(ScheduleSection, IsOptionalAndMayBeEmpty) {
  EXPECT_FALSE(parse_kernel(kProduct, "k").schedule.has_value());
  EXPECT_TRUE(sketch_in(parse_kernel(with_section(""), "k")).lines.empty());
  EXPECT_TRUE(sketch_in(parse_kernel(with_section("  # none\r\n"), "k")).lines.empty());
  EXPECT_FALSE(parse_kernel("schedule[] = 1\noutput R[] = schedule[]", "k").schedule.has_value());
}

TEST(ScheduleSection, NumbersAndConditionsFollowTheSizes) {
  const std::string text = with_section("\nsplit C.i by N / 4 into a, b\nparallel a when N > 16\n");
  EXPECT_EQ(to_text(sketch_in(parse_kernel(text, "k")).fill({})), "split C.i by 8 into a, b\nparallel a\n");
  EXPECT_EQ(to_text(sketch_in(parse_kernel(text, "k", {{"N", 8}})).fill({})), "split C.i by 2 into a, b\n");
}

TEST(ScheduleSection, ASeparateTextTakesItsPlace) {
  for (const std::string_view separate :
       {"unroll C.j", "\xEF\xBB\xBFschedule:\r\n\tunroll C.j  # größe\r\n"}) {
    EXPECT_EQ(to_text(sketch_in(parse_kernel(with_section("\nparallel C.k"), "k", {}, separate))),
              "unroll C.j\n");
  }
}

TEST(ScheduleSection, TheOtherReadersSkipIt) {
  const std::string text = with_section("\nhole T in {1, 2}\nsize M = 3\n");
  EXPECT_THAT(KernelSizes(text, "k", {}).names(), testing::UnorderedElementsAre("N"));
  EXPECT_EQ(to_text(parse_computation(text)), to_text(parse_computation(kProduct)));
}

TEST(ScheduleSection, ARefusalPointsAtItsStep) {
  const std::string error =
      error_text([] { parse_kernel(with_section("\n  parallel C.k\nunroll C.j"), "k.lw"); });
  EXPECT_THAT(error, StartsWith("k.lw:5:3: parallel C.k: it is a reduction loop of C"));
  EXPECT_THAT(error, testing::EndsWith("\n  parallel C.k\n  ^"));
  EXPECT_THAT(error_of("unroll C.j\nunroll C.z"), StartsWith("s:2:1: unroll C.z: "));
}

TEST(ScheduleSection, BlamesTheStepFromWhichTheFaultStays) {
  constexpr std::string_view kMended = "vectorize C.j\nreorder C.k, C.j\n";
  EXPECT_EQ(error_of(kMended), "(no error)");
  EXPECT_THAT(error_of(fmt::format("{}reorder C.j, C.k\nparallel C.i", kMended)),
              StartsWith("s:3:1: vectorize C.j: it is not an innermost loop"));
  EXPECT_THAT(error_of("vectorize C.j\nparallel C.k\nreorder C.k, C.j"), StartsWith("s:2:1: parallel C.k"));
}

TEST(Template, HolesAndConstraintsFormItsSpace) {
  const Sketch sketch = sketch_of(R"(hole T in {4, 8, N / 4, 16}
hole U in 1..N
where T * U <= 64 && N % U == 0
split C.i by T * 2 into io, ii
split C.j by U into jo, ji
unroll ii when T < 8)");
  EXPECT_THAT(to_text(sketch), StartsWith("hole T in {4, 8, 16}\n"));
  EXPECT_EQ(sketch.space.size(), 5 + 4 + 3);
  EXPECT_FALSE(sketch.point_with({8, 16}));
  EXPECT_EQ(to_text(sketch.fill({0, 15})),
            "split C.i by 8 into io, ii\nsplit C.j by 16 into jo, ji\nunroll ii\n");
  EXPECT_EQ(sketch.fill({1, 0}).size(), 2);
}

TEST(Template, WhatASketchPrintsReadsBack) {
  constexpr std::string_view kText = R"(hole C.rows in {1, 2, 6}
hole C.A.copy in {0, -1}
where 2 <= max(C.rows, 1) * select(C.A.copy == 0, 1, 2) || !(C.rows < 2)
split C.i by -C.A.copy + C.rows into C.i.o, C.i.i
tile C.j, C.k by min(C.rows, 4), 8 when C.A.copy != 0
unroll when C.rows == 1
unroll when
)";
  const Sketch sketch = sketch_of(kText);
  EXPECT_EQ(to_text(sketch), kText);
  EXPECT_EQ(sketch.space.size(), 5);
}

TEST(Template, ErrorsNameThePlaceAndTheCause) {
  for (const auto& [text, message] : std::vector<std::pair<std::string_view, std::string>>{
           {"split C.i by T into a, b", "s:1:14: T is not a hole or a size"},
           {"split C.i by 2.5 into a, b", "s:1:14: expected a whole number but found '2.5'"},
           {"split C.i by N < 2 into a, b", "s:1:14: expected a whole number, but this is bool"},
           {"split C.i by checked(2, 4) into a, b", "s:1:14: a schedule cannot use checked"},
           {"vectorize C.k when", "s:1:19: expected a condition but found the end of the line"},
           {"hole T in 1..4\nwhere T", "s:2:7: expected a condition, but this is i64"},
           {"hole T in 1..4\nwhere T < 3", "s:1:6: no step uses the hole T"},
           {"hole T in 1..4\nhole T in 1..4", "s:2:6: T is already in use here"},
           {"hole N in 1..4", "s:1:6: N is already a size"},
           {"hole T in 4", "s:1:12: expected '..' but found the end of the line"},
           {"hole T in 4..1", "s:1:11: the space is empty: the hole T has no values"},
           {"hole T in {}", "s:1:11: the space is empty: the hole T has no values"},
           {"where N < 4", "s:1:1: the space is empty"},
           {"hole T in 1..4\nwhere T < 3\nwhere T * T == 9\nwhere T > 0\nunroll C.j when T == 1",
            "s:3:1: the space is empty: no configuration meets the constraint 'T * T == 9'"},
           {"hole T in 0..9223372036854775807", "s:1:11: the hole T has more values than the limit of 65536"},
           {"hole T in 1..200\nhole U in 1..200\nhole V in 1..200\nwhere T < U\nwhere U < V",
            "s:5:1: the holes tied together here have more combinations than the limit of 1048576"},
       }) {
    EXPECT_THAT(error_of(text), StartsWith(message));
  }
}

TEST(Template, RefusesWhatIsPastItsLimits) {
  std::string holes;
  std::string steps;
  for (int i = 0; i < 64; ++i) {
    holes += fmt::format("hole H{} in 0..1\n", i);
    steps += fmt::format("unroll C.j when H{} == 1\n", i);
  }
  EXPECT_EQ(sketch_of(holes + steps).space.size().text(), "18446744073709551616");
  EXPECT_THAT(error_of(holes + "hole More in 0..1"), StartsWith("s:65:6: more holes than the limit of 64"));

  std::string lines;
  for (int i = 0; i <= 1000; ++i) lines += "unroll C.j\n";
  EXPECT_THAT(error_of(lines), HasSubstr("s:1001:1: the schedule has more lines than the limit of 1000"));
}

}  // namespace
}  // namespace lw::lang
