#include "compiler/lower/build_nest.h"

#include <algorithm>

#include "compiler/ir/borders.h"
#include "compiler/ir/cases.h"
#include "compiler/ir/traverse.h"
#include "compiler/lower/live_points.h"
#include "compiler/lower/masked_work.h"
#include "compiler/lower/prefetch.h"
#include "compiler/lower/shared_loops.h"
#include "compiler/lower/summation.h"

namespace lw::lower {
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

void mark_sweep(Body& body, Symbol var, Sweep sweep) {
  if (sweep == Sweep::No) return;
  rewrite(body, [&](Stmt stmt) {
    if (For* loop = stmt.as<For>(); loop != nullptr && loop->var == var) {
      loop->kind = LoopKind::Serial;
      loop->sweep = sweep;
    }
    return just(std::move(stmt));
  });
}

/// A recurrence rounds as it is written. Updated in place, `old + a * b` would pass for a step of a sum.
Expr without_multiply_adds(const Expr& value) {
  return rewrite(value, [](const Expr& expr) {
    const bool may_fuse = expr.op() == Op::Add && is_float(expr.type()) && expr.arg(0).op() != Op::Mul;
    return may_fuse && expr.arg(1).op() == Op::Mul ? expr.with({expr.arg(1), expr.arg(0)}) : expr;
  });
}

class NestBuilder {
 public:
  NestBuilder(const LoopTree& tree, const TreeNode& nest, const Addressing& addressing,
              std::vector<Buffer>& buffers, Summation::Machine machine)
      : tree_(tree),
        machine_(machine),
        addressing_(addressing),
        buffers_(buffers),
        placed_(owner_of(tree, nest)),
        block_(*placed_.block),
        ranges_(ranges_of(placed_.path)),
        prefetches_(plan_prefetches(placed_, addressing)),
        live_(live_points(tree, placed_)),
        is_recurrence_(block_.stage.is_recurrence()),
        values_(block_.stage.values) {}

  Body build() {
    const Loops own = Loops(placed_.path).subspan(attach_depth(placed_));
    const auto shared = static_cast<size_t>(std::ranges::count_if(own, &Loop::is_shared));
    std::vector<Expr> rest = block_.guards;
    rest.insert(rest.end(), live_.guards.begin(), live_.guards.end());
    if (shared == 0) return until_reduction(BoundedLoops(own, rest, ranges_));

    return through_shared(BoundedLoops(own.first(shared), {}, ranges_),
                          BoundedLoops(own.subspan(shared), rest, ranges_));
  }

 private:
  using Continuation = std::function<Body(const BoundedLoops&)>;

  [[nodiscard]] std::vector<Expr> flattened(std::vector<Expr> exprs) const {
    for (Expr& expr : exprs) {
      expr = block_.bind(with_borders_apart(expr, block_.axes()));
      expr = addressing_.flatten(is_recurrence_ ? with_inequalities(expr, ranges_) : expr);
    }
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
    Body built = loops.enter([&](const BoundedLoops& rest) {
      Body body = &loop == prefetches_.loop ? prefetches_.statements : Body();
      std::vector<Body> children;
      children.reserve(loop.body.size());
      for (const TreeNode& other : std::span(loop.body).first(loop.body.size() - 1)) {
        children.push_back(build_nest(tree_, other, addressing_, buffers_, machine_));
      }
      children.push_back(inside(rest));
      if (loop.is_pipelined) children = {side_by_side(loop.var.dot("%core"), std::move(children))};
      for (Body& child : children) append(body, std::move(child));
      for (const Symbol tensor : loop.stored) body = just(Allocate{tensor, false, std::move(body)});
      return body;
    });
    if (is_recurrence_ || loop.is_shared) mark_sweep(built, loop.var, sweep_of(tree_, loop));
    return built;
  }

  Body through_shared(const BoundedLoops& shared, const BoundedLoops& own) {
    if (shared.loops().empty()) return until_reduction(own);
    return enter(shared.with(guards_of_shared_loop(tree_, *shared.loops().front())),
                 [&](const BoundedLoops& rest) { return through_shared(rest, own); });
  }

  Body until_reduction(const BoundedLoops& loops) {
    if (!loops.loops().empty() && !loops.loops().front()->reduces) {
      return enter(loops, [&](const BoundedLoops& rest) { return until_reduction(rest); });
    }
    if (!block_.stage.reduction) {
      if (is_recurrence_) std::ranges::transform(values_, values_.begin(), without_multiply_adds);
      return loops.around({assign(outputs(), flattened(values_))});
    }

    const Summation summation(block_, loops.loops(), machine_);
    const bool has_lanes = std::ranges::any_of(
        loops.loops(), [](const Loop* loop) { return loop->reduces && loop->kind == LoopKind::Vector; });
    const bool in_registers = is_register_tile(loops.loops());
    if (!in_registers && !has_lanes && !block_.caches_writes && !summation.is_wide())
      return reduce_in_place(loops, summation);

    const Accumulators sums = accumulators(summation.totals(), loops, in_registers ? "tile" : "sums");
    Body body = sums.for_each(assign(sums.places(), summation.totals().initial));
    append(body, only_if(sums_are_used(block_, loops.loops(), ranges_),
                         update(unmasked(loops), summation, sums.places(), in_registers)));
    append(body, sums.for_each_total([&](const Places& totals) {
      return assign(outputs(), summation.finish(flattened(block_.results), totals));
    }));
    return sums.allocate(in_registers, std::move(body));
  }

  BoundedLoops unmasked(const BoundedLoops& loops) {
    std::vector<Expr> guards = guards_of_mask(block_, loops.loops(), ranges_);
    for (const Limit& limit : limits_from_data(block_, loops.loops())) {
      const Expr step = reduction_of(block_.stage).axes.back().var();
      guards.push_back(flattened({limit.is_upper ? limit.value - 1 - step : step - limit.value}).front());
      for (Expr& value : values_)
        value = rewrite(value, [&](const Expr& expr) { return expr == limit.test ? boolean(true) : expr; });
    }
    return loops.with(std::move(guards));
  }

  Accumulators accumulators(const Combiner& combiner, const BoundedLoops& loops, std::string_view suffix) {
    return {block_.stage.name(), combiner, loops, suffix, buffers_};
  }

  Body reduce_in_place(const BoundedLoops& loops, const Summation& summation) {
    Path spatial;
    std::ranges::remove_copy_if(loops.loops(), std::back_inserter(spatial), &Loop::reduces);
    Body body = loops.only(spatial).around({assign(outputs(), summation.written().initial)});
    append(body, update(unmasked(loops), summation, outputs(), false));
    return body;
  }

  /// Folds values into `sums`. Sums in memory pass through registers round the innermost reduction loops.
  Body update(const BoundedLoops& loops, const Summation& summation, const Places& sums, bool in_registers) {
    if (loops.loops().empty()) {
      std::vector<Expr> next = values_;
      // Only a built-in combiner has lanes, and its initial value changes nothing.
      if (live_.mask) next = {select(*live_.mask, next.front(), summation.written().initial.front())};
      return loops.around({summation.add(sums, flattened(next))});
    }
    const auto enter_next = [&](const Places& places, bool are_registers) {
      return enter(loops,
                   [&](const BoundedLoops& rest) { return update(rest, summation, places, are_registers); });
    };
    const bool is_tile = is_register_tile(loops.loops());
    if (loops.loops().front() == summation.cut()) {
      const Accumulators run = accumulators(summation.written(), loops, "run");
      return summation.in_runs(enter_next(run.places(), is_tile), run, sums, is_tile);
    }
    if (in_registers || !is_tile || std::ranges::count(loops.loops(), summation.cut()) > 0)
      return enter_next(sums, in_registers);

    const Accumulators tile = accumulators(summation.combiner_for(sums), loops, "tile");
    Body body = tile.for_each(assign(tile.places(), sums));
    append(body, enter_next(tile.places(), true));
    append(body, tile.for_each(assign(sums, tile.places())));
    return tile.allocate(true, std::move(body));
  }

  const LoopTree& tree_;
  Summation::Machine machine_;
  const Addressing& addressing_;
  std::vector<Buffer>& buffers_;
  PlacedBlock placed_;
  const Block& block_;
  Ranges ranges_;
  Prefetches prefetches_;
  LivePoints live_;
  bool is_recurrence_;
  /// The stage's, without the tests that have become the bounds of loops.
  std::vector<Expr> values_;
};

}  // namespace

PlacedBlock owner_of(const LoopTree& tree, const TreeNode& nest) {
  return tree.find_block(nest.loop() != nullptr ? nest.loop()->owner : std::get<Block>(nest).stage.name());
}

Body build_nest(const LoopTree& tree, const TreeNode& nest, const Addressing& addressing,
                std::vector<Buffer>& buffers, Summation::Machine machine) {
  return NestBuilder(tree, nest, addressing, buffers, machine).build();
}

}  // namespace lw::lower
