#include "tuner/search/nearest.h"

#include <fmt/core.h>
#include <gtest/gtest.h>

#include "compiler/ir/printer.h"
#include "frontend/lang/parse.h"
#include "support/base/scratch_folder.h"
#include "support/base/stable_hash.h"

namespace lw::search {
namespace {

Task product(int rows, int columns = 64) {
  return {{with_canonical_names(lang::parse_computation(
      fmt::format("input A: f32[{0}, 32]\nconst B: f32[32, {1}]\noutput C[i < {0}, j < "
                  "{1}] = sum(k < 32) A[i, k] * B[k, j]",
                  rows, columns)))}};
}

struct Nearest : ::testing::Test {
  ScratchFolder folder;
  records::RecordStore store{folder / "records.db", records::RecordStore::Access::Write};
  Target target = find_target();

  /// The schedule tells which size it was tuned for.
  void tuned(int rows, records::Record::Status status = records::Record::Status::Accepted,
             bool beat_this_default = true) {
    const Computation computation = product(rows).variants.front();
    const records::Record record{
        .computation = to_text(computation),
        .family = stable_hash(family_text(computation)),
        .schedule = schedule_of(rows),
        .target = target.key(),
        .threads = target.threads,
        .baseline = beat_this_default ? baseline_of(product(rows), target) : "another",
        .status = status,
        .seconds = 1,
        .incumbent_seconds = 2,
        .gain = 2};
    store.add({&record, 1});
  }
  static std::string schedule_of(int rows) { return fmt::format("split y0.i0 by {} into a, b\n", rows); }
  std::string lent_to(const Task& task) const {
    const std::optional<StoredSchedule> lent = NearestSchedules(store, target, [](Computation alone) {
                                                 return Task{{std::move(alone)}};
                                               }).find(task);
    return lent ? to_text(lent->schedule) : "";
  }
};

TEST_F(Nearest, LendsTheScheduleOfTheNearestSizeWithinAFactorOfFour) {
  tuned(16);
  tuned(100);
  EXPECT_EQ(lent_to(product(20)), schedule_of(16));
  EXPECT_EQ(lent_to(product(50)), schedule_of(100));
  EXPECT_EQ(lent_to(product(401)), "");
}

TEST_F(Nearest, LendsNothingToAnotherLayerOrToASizeWhoseDefaultWon) {
  tuned(16);
  tuned(20, records::Record::Status::Measured);
  EXPECT_EQ(lent_to(product(16, 128)), "");
  EXPECT_EQ(lent_to(product(20)), "");
}

TEST_F(Nearest, LendsNoWinnerOverAnotherDefault) {
  tuned(16, records::Record::Status::Accepted, false);
  tuned(64);
  EXPECT_EQ(lent_to(product(20)), schedule_of(64));
}

}  // namespace
}  // namespace lw::search
