#include "frontend/graph/arena.h"

#include <gtest/gtest.h>
#include <rapidcheck/gtest.h>

namespace lw::graph {
namespace {

TEST(Arena, AChainNeedsTwoBuffers) {
  EXPECT_EQ(pack_arena({{100, 0, 1}, {100, 1, 2}, {100, 2, 3}, {100, 3, 4}}, 64).bytes, 256);
}

TEST(Arena, BuffersThatTakeTurnsShareTheirMiddle) {
  const Arena arena = pack_arena({{256, 0, 1}, {1024, 1, 2}, {512, 2, 3}, {128, 3, 4}}, 64);
  EXPECT_EQ(arena.offsets[0] + 128, arena.offsets[2] + 256);
  EXPECT_EQ(arena.offsets[1] + 512, arena.offsets[3] + 64);
}

RC_GTEST_PROP(Arena, BuffersInUseTogetherNeverOverlap, ()) {
  std::vector<Lifetime> buffers(*rc::gen::inRange<size_t>(0, 30));
  for (Lifetime& buffer : buffers) {
    buffer.bytes = *rc::gen::inRange<size_t>(1, 1000);
    buffer.first_call = *rc::gen::inRange<size_t>(0, 20);
    buffer.last_call = buffer.first_call + *rc::gen::inRange<size_t>(0, 6);
  }
  const Arena arena = pack_arena(buffers, 64);
  const auto end_of = [&](size_t buffer) { return arena.offsets[buffer] + buffers[buffer].bytes; };
  for (size_t a = 0; a < buffers.size(); ++a) {
    RC_ASSERT(arena.offsets[a] % 64 == 0U);
    RC_ASSERT(end_of(a) <= arena.bytes);
    for (size_t b = 0; b < a; ++b) {
      const bool apart_in_time =
          buffers[a].last_call < buffers[b].first_call || buffers[b].last_call < buffers[a].first_call;
      const bool apart_in_memory = end_of(a) <= arena.offsets[b] || end_of(b) <= arena.offsets[a];
      RC_ASSERT(apart_in_time || apart_in_memory);
    }
  }
}

}  // namespace
}  // namespace lw::graph
