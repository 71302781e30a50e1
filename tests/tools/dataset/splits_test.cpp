#include "tools/dataset/splits.h"

#include <gtest/gtest.h>

#include <algorithm>

namespace lw::dataset {
namespace {

Use use_in(const std::string& network, int64_t batch) {
  return {network, {{"batch", batch}, {"size", 224}}, 1};
}

TEST(Splits, NothingThatAHeldOutNetworkComputesIsLearnt) {
  const ListedTask shared{.variants = {"a"}, .uses = {use_in("resnet18", 1), use_in("resnet50", 1)}};
  const ListedTask other_variants{.variants = {"a", "b"}, .uses = {use_in("resnet18", 1)}};
  const ListedTask other_strides{.variants = {"a strides [4, 1]"}, .uses = {use_in("resnet18", 1)}};
  const ListedTask other_batch{.variants = {"c"}, .uses = {use_in("resnet50", 4)}};
  const ListedTask apart{.variants = {"d"}, .uses = {use_in("resnet18", 1)}};
  Dataset dataset;
  for (const ListedTask& task : {shared, other_variants, other_strides, other_batch, apart})
    dataset.add(task);
  const std::map<std::string, Split> splits = splits_of(dataset);
  EXPECT_EQ(splits.at(shared.key()), Split::HeldOut);
  EXPECT_EQ(splits.at(other_variants.key()), Split::Unused);
  EXPECT_EQ(splits.at(other_strides.key()), Split::Unused);
  EXPECT_EQ(splits.at(other_batch.key()), Split::Unused);
  EXPECT_LE(splits.at(apart.key()), Split::Validation);
}

TEST(Splits, AModelIsHeldOutByItsNameAtEverySize) {
  const ListedTask mine{.variants = {"a"}, .uses = {use_in("other", 1), use_in("held-out-mine", 4)}};
  Dataset dataset;
  dataset.add(mine);
  EXPECT_EQ(splits_of(dataset).at(mine.key()), Split::HeldOut);
}

TEST(Splits, AboutOneTaskInEightIsForValidation) {
  Dataset dataset;
  for (int i = 0; i < 800; ++i) dataset.add({.variants = {std::to_string(i)}, .uses = {use_in("mine", 1)}});
  const auto count = std::ranges::count_if(
      splits_of(dataset), [](const auto& entry) { return entry.second == Split::Validation; });
  EXPECT_NEAR(count, 100, 30);
}

}  // namespace
}  // namespace lw::dataset
