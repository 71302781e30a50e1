#include "base/helper_thread.h"

#include <gtest/gtest.h>

#include <thread>

#include "base/error.h"
#include "base/error_text.h"
#include "base/interrupt.h"
#include "loopwright/internal/interrupt.h"

namespace lw {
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
}  // namespace lw
