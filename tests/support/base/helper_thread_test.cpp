#include "support/base/helper_thread.h"

#include <gtest/gtest.h>

#include <thread>

#include "loopwright/internal/interrupt.h"
#include "support/base/error.h"
#include "support/base/error_text.h"
#include "support/base/interrupt.h"

namespace lw::inline base {
namespace {

using loopwright::internal::InterruptScope;

TEST(HelperThread, IsUsedOnlyUnderAScopeAndPassesResultsOn) {
  const auto id = [] { return std::this_thread::get_id(); };
  EXPECT_EQ(interruptibly(id), id());
  const InterruptScope scope([] {});
  EXPECT_NE(interruptibly(id), id());
  EXPECT_EQ(error_text([] { interruptibly([] { fail("refused"); }); }), "refused");
}

TEST(HelperThread, HasUnwoundWhenTheChecksExceptionArrives) {
  const InterruptScope scope([] { fail("pressed"); });
  bool has_unwound = false;
  const auto endless = [&] {
    try {
      while (true) stop_if_interrupted();
    } catch (const Interrupted&) {
      has_unwound = true;
      throw;
    }
  };
  EXPECT_EQ(error_text([&] { interruptibly(endless); }), "pressed");
  EXPECT_TRUE(has_unwound);
}

}  // namespace
}  // namespace lw::inline base
