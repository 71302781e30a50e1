#include "compiler/lower/combine_threads.h"

#include <algorithm>

#include "support/base/arithmetic.h"

namespace lw::lower {
namespace {

// Each round costs a barrier, and each partner in it a load.
constexpr int64_t kPartnersInRound = 4;

}  // namespace

// A thread writes its slots once, as it drops out, so a round needs no second barrier.
Body combine_threads(const Stage& stage, const Accumulators& sums, std::span<const ThreadLoop> loops,
                     int64_t active, int64_t threads, std::vector<Buffer>& buffers) {
  // A compensated sum hands on only its first accumulator.
  const Places own{sums.places().front()};
  const Combiner combiner = Combiner::of(stage.reduction->combiner.result.front().op(), own.front().type());
  const Symbol slots = stage.name().dot("%slots");
  const int64_t each = std::ranges::find(buffers, own.front().name(), &Buffer::name)->elements;
  buffers.push_back({slots, own.front().type(), each * active, Buffer::Place::Block});
  const Expr thread = Expr::var(thread_number());
  const auto slot_of = [&](const Expr& number) {
    return Places{Expr::load(slots, own.front().type(), {own.front().arg(0) * active + number})};
  };

  Body body;
  Expr takes_part = active < threads ? thread < active : boolean(true);
  for (const auto& [var, extent, stride] : loops) {
    const Expr position = Expr::var(var);
    for (int64_t live = extent; live > 1; live = ceil_div(live, kPartnersInRound)) {
      const int64_t kept = ceil_div(live, kPartnersInRound);
      body.emplace_back(
          If{takes_part && position >= kept && position < live, sums.for_each(assign(slot_of(thread), own))});
      body.emplace_back(Barrier{});
      for (int64_t distance = kept; distance < live; distance += kept) {
        const Stmt add = assign(own, combine(combiner, own, slot_of(thread + (distance * stride))));
        body.emplace_back(If{takes_part && position < std::min(kept, live - distance), sums.for_each(add)});
      }
    }
    takes_part = takes_part && position < 1;
  }
  return body;
}

}  // namespace lw::lower
