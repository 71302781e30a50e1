#include "lower/build_nest.h"

#include <algorithm>

#include "ir/traverse.h"
#include "lower/accumulators.h"
#include "lower/live_points.h"
#include "lower/prefetch.h"

namespace lw {
namespace {

/// Whether the loops are a reduction over nothing but an unrolled, vectorised tile.
bool is_register_tile(Loops loops) {
  return loops.empty() || (loops.front()->reduces && std::ranges::all_of(loops, [](const Loop* loop) {
                             return loop->reduces || loop->extent == 1 || loop->kind == LoopKind::Unrolled ||
                                    loop->kind == LoopKind::Vector;
                           }));
}

/// A parallel loop with an iteration for each body.
Body side_by_side(Symbol var, std::vector<Body> bodies) {
  For loop{var, 0, bodies.size(), LoopKind::Parallel};
  for (size_t i = 0; i < bodies.size(); ++i)
    loop.body.emplace_back(If{equal(Expr::var(var), i), std::move(bodies[i])});
  return just(std::move(loop));
}

class NestBuilder {
 public:
  NestBuilder(const LoopTree& tree, const TreeNode& nest, const Addressing& addressing,
              std::vector<Buffer>& buffers)
      : tree_(tree),
        addressing_(addressing),
        buffers_(buffers),
        placed_(owner_of(tree, nest)),
        block_(*placed_.block),
        ranges_(ranges_of(placed_.path)),
        prefetches_(plan_prefetches(placed_, addressing)),
        live_(live_points(tree, placed_)) {}

  Body build() {
    const Loops own = Loops(placed_.path).subspan(attach_depth(placed_));
    const auto shared = static_cast<size_t>(std::ranges::count_if(own, &Loop::is_shared));
    std::vector<Expr> rest = block_.guards;
    rest.insert(rest.end(), live_.guards.begin(), live_.guards.end());
    if (shared == 0) return until_reduction(BoundedLoops(own, rest, ranges_));

    // A guard may bound a shared loop only if every stage in the loop has it.
    std::vector<Expr> common = block_.guards;
    for (const PlacedBlock& other : tree_.blocks()) {
      if (!other.block->is_merged || std::ranges::count(other.path, own.front()) == 0) continue;
      std::erase_if(common,
                    [&](const Expr& guard) { return std::ranges::count(other.block->guards, guard) == 0; });
    }
    std::erase_if(rest, [&](const Expr& guard) { return std::ranges::count(common, guard) > 0; });
    return through_shared(BoundedLoops(own.first(shared), common, ranges_),
                          BoundedLoops(own.subspan(shared), rest, ranges_));
  }

 private:
  using Continuation = std::function<Body(const BoundedLoops&)>;

  [[nodiscard]] std::vector<Expr> flattened(std::vector<Expr> exprs) const {
    for (Expr& expr : exprs) expr = addressing_.flatten(block_.bind(expr));
    return exprs;
  }

  [[nodiscard]] Places outputs() const {
    Places places;
    for (const Symbol name : block_.stage.outputs)
      places.push_back(tree_.tensor(name)(vars_of(block_.stage.axes)));
    return flattened(places);
  }

  /// The next loop, with what is stored, prefetched and computed at it.
  Body enter(const BoundedLoops& loops, const Continuation& inside) {
    const Loop& loop = *loops.loops().front();
    return loops.enter([&](const BoundedLoops& rest) {
      Body body = &loop == prefetches_.loop ? prefetches_.touches : Body();
      std::vector<Body> children;
      children.reserve(loop.body.size());
      for (const TreeNode& other : std::span(loop.body).first(loop.body.size() - 1)) {
        children.push_back(build_nest(tree_, other, addressing_, buffers_));
      }
      children.push_back(inside(rest));
      if (loop.is_pipelined) children = {side_by_side(loop.var.dot("%core"), std::move(children))};
      for (Body& child : children) append(body, std::move(child));
      for (const Symbol tensor : loop.stored) body = just(Allocate{tensor, false, std::move(body)});
      return body;
    });
  }

  Body through_shared(const BoundedLoops& shared, const BoundedLoops& own) {
    if (shared.loops().empty()) return until_reduction(own);
    return enter(shared, [&](const BoundedLoops& rest) { return through_shared(rest, own); });
  }

  Body until_reduction(const BoundedLoops& loops) {
    if (!loops.loops().empty() && !loops.loops().front()->reduces) {
      return enter(loops, [&](const BoundedLoops& rest) { return until_reduction(rest); });
    }
    if (!block_.stage.reduction) return loops.around({assign(outputs(), flattened(block_.stage.values))});

    const Combiner& combiner = block_.stage.reduction->combiner;
    const bool has_lanes = std::ranges::any_of(
        loops.loops(), [](const Loop* loop) { return loop->reduces && loop->kind == LoopKind::Vector; });
    const bool in_registers = is_register_tile(loops.loops());
    if (!in_registers && !has_lanes && !block_.caches_writes) return reduce_in_place(loops, combiner);

    const Accumulators sums(block_.stage, loops, in_registers ? "tile" : "sums", buffers_);
    Body body = sums.for_each(assign(sums.places(), combiner.initial));
    append(body, update(loops, combiner, sums.places(), in_registers));
    append(body, sums.for_each_total([&](const Places& totals) {
      Substitution finished;
      for (size_t i = 0; i < totals.size(); ++i) finished.emplace_back(combiner.accumulated[i], totals[i]);
      std::vector<Expr> results = flattened(block_.results);
      for (Expr& result : results) result = substitute(result, finished);
      return assign(outputs(), results);
    }));
    return sums.allocate(in_registers, std::move(body));
  }

  Body reduce_in_place(const BoundedLoops& loops, const Combiner& combiner) {
    Path spatial;
    std::ranges::remove_copy_if(loops.loops(), std::back_inserter(spatial), &Loop::reduces);
    Body body = loops.only(spatial).around({assign(outputs(), combiner.initial)});
    append(body, update(loops, combiner, outputs(), false));
    return body;
  }

  /// Folds values into `sums`. Sums in memory pass through registers round the innermost reduction loops.
  Body update(const BoundedLoops& loops, const Combiner& combiner, const Places& sums, bool in_registers) {
    if (loops.loops().empty()) {
      std::vector<Expr> next = block_.stage.values;
      // Only a built-in combiner has lanes, and its initial value changes nothing.
      if (live_.mask) next = {select(*live_.mask, next.front(), combiner.initial.front())};
      return loops.around({assign(sums, combine(combiner, sums, flattened(next)))});
    }
    if (in_registers || !is_register_tile(loops.loops())) {
      return enter(loops,
                   [&](const BoundedLoops& rest) { return update(rest, combiner, sums, in_registers); });
    }
    const Accumulators tile(block_.stage, loops, "tile", buffers_);
    Body body = tile.for_each(assign(tile.places(), sums));
    append(body, update(loops, combiner, tile.places(), true));
    append(body, tile.for_each(assign(sums, tile.places())));
    return tile.allocate(true, std::move(body));
  }

  const LoopTree& tree_;
  const Addressing& addressing_;
  std::vector<Buffer>& buffers_;
  PlacedBlock placed_;
  const Block& block_;
  Ranges ranges_;
  Prefetches prefetches_;
  LivePoints live_;
};

}  // namespace

PlacedBlock owner_of(const LoopTree& tree, const TreeNode& nest) {
  return tree.find_block(nest.loop() != nullptr ? nest.loop()->owner : std::get<Block>(nest).stage.name());
}

Body build_nest(const LoopTree& tree, const TreeNode& nest, const Addressing& addressing,
                std::vector<Buffer>& buffers) {
  return NestBuilder(tree, nest, addressing, buffers).build();
}

}  // namespace lw
