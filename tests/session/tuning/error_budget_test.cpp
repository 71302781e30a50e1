#include "session/tuning/error_budget.h"

#include <gmock/gmock.h>

namespace lw::tuning {
namespace {

using enum graph::Format;
using ::testing::ElementsAre;

std::vector<graph::Format> formats_within(double budget) {
  const std::vector<std::vector<LayerOption>> layers{
      {{F32, 10, 0}, {I16, 7, 1}, {I8, 5, 100}},
      {{F32, 10, 0}, {I16, 7, 1}, {I8, 5, 20}},
      {{F32, 10, 0}, {I16, 9.9, 1}, {I8, 1, std::numeric_limits<double>::infinity()}}};
  std::vector<graph::Format> formats;
  for (const LayerOption& option : spend(budget, layers)) formats.push_back(option.format);
  return formats;
}

TEST(ErrorBudget, GoesWhereItBuysMostTime) {
  EXPECT_THAT(formats_within(0), ElementsAre(F32, F32, F32));
  EXPECT_THAT(formats_within(2), ElementsAre(I16, I16, F32));
  EXPECT_THAT(formats_within(110), ElementsAre(I16, I8, F32));
  EXPECT_THAT(formats_within(1e9), ElementsAre(I8, I8, F32));
}

}  // namespace
}  // namespace lw::tuning
