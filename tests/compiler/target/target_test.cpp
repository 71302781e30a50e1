#include "compiler/target/target.h"

#include <gmock/gmock.h>

#include "support/base/error_text.h"
#include "support/runtime/thread_pool.h"

namespace lw::inline target {
namespace {

TEST(Target, DescribesTheHost) {
  const Target host = find_target();
  EXPECT_THAT(host.key(), testing::MatchesRegex("(sse2|avx2|avx512|neon)/[A-Za-z]+-[0-9a-f]+-[0-9a-f]+"));
  EXPECT_EQ(host.threads, lw_available_cores());
  EXPECT_GT(host.l1_bytes, 0);
  EXPECT_GT(host.l2_bytes, host.l1_bytes);
  EXPECT_EQ(find_target(host.isa, 3).key(), host.key());
  EXPECT_EQ(find_target(host.isa, 3).threads, 3);
}

#if defined(__x86_64__)
TEST(Target, OffersNarrowerInstructionSets) {
  EXPECT_EQ(find_target("sse2").vector_bytes, 16);
  EXPECT_EQ(find_target("sse2").processor, find_target().processor);
}
#endif

TEST(Target, RefusesWhatTheHostLacks) {
  EXPECT_THAT(error_text([] { find_target("vax"); }),
              testing::StartsWith("this machine has no target 'vax'; it has host, " + find_target().isa));
  EXPECT_EQ(error_text([] { find_target("host", -1); }),
            "cannot use -1 threads: give 1 to 1024, or 0 for every core");
}

}  // namespace
}  // namespace lw::inline target
