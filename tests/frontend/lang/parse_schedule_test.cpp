#include <gmock/gmock.h>

#include "frontend/lang/parse.h"
#include "support/base/error.h"

namespace lw::lang {
namespace {

/// Gives every field of a step a value of its own.
struct FieldFiller {
  int next = 0;

  void operator()(auto&&... parts) { (fill(parts), ...); }
  void fill(const char* /*word*/) {}
  static void fill(std::string& word) { word = "word"; }
  void fill(Symbol& name) { name = fmt::format("C.i.{}", next++); }
  void fill(Expr& number) { number = 2 - next++; }
  void fill(std::vector<Symbol>& names) { names = {"by", "C.into.1"}; }
  void fill(std::vector<Expr>& numbers) { numbers = {2, 0, 1}; }
};

template <size_t... Kinds>
Schedule one_of_each(std::index_sequence<Kinds...> /*kinds*/) {
  Schedule schedule{Step(std::in_place_index<Kinds>)...};
  FieldFiller filler;
  for (Step& step : schedule) std::visit([&](auto& kind) { kind.syntax(filler); }, step);
  return schedule;
}

TEST(ScheduleText, EveryKindOfStepReadsBack) {
  const Schedule schedule = one_of_each(std::make_index_sequence<std::variant_size_v<Step>>());
  const Schedule parsed = parse_schedule(to_text(schedule));
  EXPECT_EQ(to_text(parsed), to_text(schedule));
  for (size_t kind = 0; kind < parsed.size(); ++kind) EXPECT_EQ(parsed[kind].index(), kind);
}

TEST(ScheduleText, FillsTheFields) {
  const Schedule schedule =
      parse_schedule("# tiles\r\n\tsplit C.i by 6 into C.i.0,C.i.1  # rows\r\n\r\nunroll");
  ASSERT_EQ(schedule.size(), 2);
  const auto& split = std::get<step::Split>(schedule[0]);
  EXPECT_EQ(split.loop, Symbol("C.i"));
  EXPECT_EQ(split.factor.as_integer(), 6);
  EXPECT_EQ(split.inner, Symbol("C.i.1"));
  EXPECT_TRUE(std::get<step::Unroll>(schedule[1]).loops.empty());
  EXPECT_TRUE(parse_schedule("").empty());
}

TEST(ScheduleText, ErrorsNameThePlaceAndTheCause) {
  for (const auto& [text, message] : std::vector<std::pair<std::string_view, std::string>>{
           {"inline C\nslice C.i", "schedule:2:1: expected a step (split, reorder, "},
           {"split C.i into a, b", "schedule:1:11: expected 'by' but found 'into'"},
           {"split C.i by 2.5 into a, b", "schedule:1:14: expected a whole number but found '2.5'"},
           {"split C.i by 99999999999999999999 into a, b",
            "schedule:1:14: the number does not fit in 64 bits"},
           {"vectorize", "schedule:1:10: expected a name but found the end of the line"},
           {"reorder a b", "schedule:1:11: expected the end of the line but found 'b'"},
       }) {
    EXPECT_THAT([text = text] { parse_schedule(text); },
                testing::ThrowsMessage<Error>(testing::StartsWith(message)));
  }
}

}  // namespace
}  // namespace lw::lang
