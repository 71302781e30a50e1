#include "compiler/lower/thread_nest.h"

#include <algorithm>

#include "compiler/ir/simplify.h"
#include "compiler/ir/traverse.h"
#include "compiler/lower/build_nest.h"
#include "compiler/lower/combine_threads.h"
#include "compiler/lower/double_buffer.h"
#include "compiler/lower/masked_work.h"
#include "compiler/lower/summation.h"
#include "compiler/lower/thread_guards.h"

namespace lw::lower {
namespace {

bool reads_any(const TreeNode& node, const std::vector<Symbol>& tensors) {
  if (const Loop* loop = node.loop())
    return std::ranges::any_of(loop->body, [&](const TreeNode& inner) { return reads_any(inner, tensors); });
  return std::ranges::any_of(tensors, [&](Symbol tensor) { return std::get<Block>(node).reads(tensor); });
}

/// Whether a thread runs what is inside these loops more than once.
bool repeats(Loops loops) {
  return std::ranges::any_of(loops,
                             [](const Loop* loop) { return !is_bound(loop->kind) && loop->extent > 1; });
}

bool is_straight(const Loop* loop) { return loop->kind != LoopKind::Serial || loop->extent == 1; }

/// Whether each iteration of a loop inside a reduction has accumulators of its own in one thread.
bool is_in_tile(const Loop* loop) { return !loop->reduces && !is_bound(loop->kind); }

Path those(Loops loops, bool (*is_wanted)(const Loop*)) {
  Path wanted;
  std::ranges::copy_if(loops, std::back_inserter(wanted), is_wanted);
  return wanted;
}

class ThreadNest {
 public:
  ThreadNest(const LaunchScope& scope, const TreeNode& nest)
      : scope_(scope),
        placed_(owner_of(scope.tree, nest)),
        block_(*placed_.block),
        own_(Loops(placed_.path).subspan(attach_depth(placed_))),
        ranges_(ranges_of(placed_.path)),
        threads_(own_extent(placed_, LoopKind::Threads)),
        reducing_(those(own_, [](const Loop* loop) { return loop->reduces; })) {
    ranges_.set(thread_number(), {0, scope.threads - 1});
    int64_t block_stride = 1;
    int64_t thread_stride = 1;
    for (auto loop = own_.rbegin(); loop != own_.rend(); ++loop) {
      if (!is_bound((*loop)->kind)) continue;
      int64_t& stride = (*loop)->kind == LoopKind::Blocks ? block_stride : thread_stride;
      bound_.emplace_back(*loop, stride);
      if ((*loop)->reduces && (*loop)->extent > 1)
        crossing_.push_back({(*loop)->var, (*loop)->extent, stride});
      stride *= (*loop)->extent;
    }
  }

  Body build() {
    if (!block_.stage.reduction) {
      const Stmt store = assign(outputs(), flattened(block_.stage.values));
      return with_bound_loops(walk(own_, 0, guards(), [&](const ThreadGuards&) { return Body{store}; }));
    }
    const auto first =
        std::ranges::find_if(own_, [](const Loop* loop) { return loop->reduces && !is_bound(loop->kind); });
    const Loops inner(first, own_.end());
    return with_bound_loops(
        walk(own_, inner.size(), guards(), [&](const ThreadGuards& rest) { return reduce(inner, rest); }));
  }

  Staged build_staged() {
    Expr offset = 0;
    int64_t elements = 1;
    for (const Loop* loop : own_) {
      if (is_bound(loop->kind)) continue;
      offset = offset * loop->extent + Expr::var(loop->var);
      elements = element_count({elements, loop->extent});
    }
    Staged staged;
    Places waiting;
    for (const Expr& value : block_.stage.values) {
      const Symbol name =
          staged.registers.emplace_back(block_.stage.name().dot(fmt::format("%ahead{}", waiting.size())));
      scope_.buffers.push_back({name, value.type(), elements, Buffer::Place::Stack});
      waiting.push_back(Expr::load(name, value.type(), {offset}));
    }
    const auto for_each_point = [&](const Stmt& store) {
      return with_bound_loops(walk(own_, 0, guards(), [&](const ThreadGuards&) { return Body{store}; }));
    };
    staged.fetch = for_each_point(assign(waiting, flattened(block_.stage.values)));
    staged.commit = for_each_point(assign(outputs(), waiting));
    return staged;
  }

 private:
  using Leaf = std::function<Body(const ThreadGuards&)>;

  [[nodiscard]] std::vector<Expr> flattened(std::vector<Expr> exprs) const {
    for (Expr& expr : exprs) expr = scope_.addressing.flatten(block_.bind(expr));
    return exprs;
  }

  [[nodiscard]] Places outputs() const {
    Places places;
    for (const Symbol name : block_.stage.outputs)
      places.push_back(scope_.tree.tensor(name)(vars_of(block_.stage.axes)));
    return flattened(places);
  }

  [[nodiscard]] ThreadGuards guards() const {
    std::vector<Expr> all = block_.guards;
    const bool is_private = attach_depth(placed_) > 0 && !block_.is_cooperative;
    if (!is_private) all.push_back(threads_ - 1 - Expr::var(thread_number()));
    const size_t unbounded = relies_on_hosts() ? block_.stage.axes.size() : 0;
    for (size_t d = 0; d < unbounded; ++d)
      all.insert(all.end(), {block_.bindings[d], block_.stage.axes[d].extent - 1 - block_.bindings[d]});
    return {all, ranges_};
  }

  /// Whether only a guard of a stage around may keep this one inside its tensor. On a GPU those are tested
  /// late or never.
  [[nodiscard]] bool relies_on_hosts() const {
    const Loops around = Loops(placed_.path).first(attach_depth(placed_));
    return std::ranges::any_of(around, [&](const Loop* outer) {
      const PlacedBlock host = scope_.tree.find_block(outer->owner);
      return std::ranges::any_of(host.block->guards, [&](const Expr& guard) {
        return std::ranges::all_of(host.path, [&](const Loop* loop) {
          return std::ranges::count(around, loop) > 0 || !mentions(guard, loop->var);
        });
      });
    });
  }

  /// These only name a thread's place, so they go outermost wherever the schedule has them.
  [[nodiscard]] Body with_bound_loops(Body body) const {
    for (const auto& [loop, stride] : bound_)
      body = just(For{loop->var, 0, loop->extent, loop->kind, std::move(body), stride});
    return body;
  }

  [[nodiscard]] bool has_barrier(Loops loops) const {
    return !loops.empty() && std::ranges::any_of(scope_.cooperative, [&](const PlacedBlock& other) {
      return other.block != &block_ && std::ranges::count(other.path, loops.front()) > 0;
    });
  }

  /// All but the last `left` of `loops`, around what `leaf` makes of the guards that are still open.
  Body walk(Loops loops, size_t left, ThreadGuards guards, const Leaf& leaf) {
    const bool all_must_pass = has_barrier(loops) || (!crossing_.empty() && !is_updating_);
    const std::optional<Expr> ready = all_must_pass ? std::nullopt : guards.take_ready(loops);
    if (loops.size() == left) return only_if(ready, leaf(guards));
    const auto inside = [&](const ThreadGuards& open) {
      return enter(*loops.front(), [&] { return walk(loops.subspan(1), left, open, leaf); });
    };
    const auto is_bare = [](const Loop* loop) { return is_straight(loop) && loop->body.size() == 1; };
    if (!is_updating_ || is_at_edge_ || guards.empty() || !std::ranges::all_of(loops, is_bare))
      return only_if(ready, inside(guards));
    // A test among unrolled steps would keep their loads from overlapping, so only the last tile has any.
    If tile{guards.all_hold(loops), inside({{}, ranges_})};
    is_at_edge_ = true;
    tile.otherwise = inside(guards);
    is_at_edge_ = false;
    return only_if(ready, just(std::move(tile)));
  }

  /// One loop, with the stages that are computed at it, and the barriers between them and their readers.
  Body enter(const Loop& loop, const std::function<Body()>& inside) {
    const Loops around(placed_.path.begin(), std::ranges::find(placed_.path, &loop));
    Staged ahead;
    Body body;
    std::vector<Symbol> unseen;
    bool overwrites = false;
    for (const TreeNode& child : loop.body) {
      if (reads_any(child, unseen)) {
        body.emplace_back(Barrier{});
        unseen.clear();
      }
      if (&child == &loop.body.back()) break;
      ThreadNest nest(scope_, child);
      if (nest.block_.is_double_buffered) {
        ahead.add(nest.build_staged());
        continue;
      }
      append(body, nest.build());
      if (!nest.block_.is_cooperative) continue;
      overwrites = true;
      std::ranges::copy(nest.block_.stage.outputs, std::back_inserter(unseen));
    }
    append(body, inside());
    for (const Symbol tensor : loop.stored) {
      if (!scope_.tree.find_block(tensor).block->is_cooperative)
        body = just(Allocate{tensor, false, std::move(body)});
    }
    if (!ahead.registers.empty())
      return double_buffered(loop, repeats(around), std::move(ahead), std::move(body));
    // Slower threads may still be reading what the last iteration left.
    if (overwrites && repeats({around.data(), around.size() + 1})) body.insert(body.begin(), Barrier{});
    if (is_bound(loop.kind)) return body;
    For result{loop.var, 0, loop.extent, kind_of(loop), std::move(body)};
    if (is_updating_ && &loop == own_.back()) narrow_to_data(result);
    return just(std::move(result));
  }

  /// A sparse reduction runs over its own terms alone. Threads that wait for each other must all take every
  /// step.
  void narrow_to_data(For& loop) const {
    if (block_.bindings[block_.stage.all_axes().size() - 1] != Expr::var(loop.var) || !crossing_.empty() ||
        !scope_.cooperative.empty() || attach_depth(placed_) > 0)
      return;
    for (const Limit& limit : limits_from_data(block_, own_.last(1))) {
      const Expr value = flattened({limit.value}).front();
      (limit.is_upper ? loop.end : loop.begin) =
          limit.is_upper ? minimum(loop.end, value) : maximum(loop.begin, value);
    }
  }

  /// A thread has no lanes to reduce in side by side.
  static LoopKind kind_of(const Loop& loop) {
    return loop.kind == LoopKind::Vector && loop.reduces ? LoopKind::Unrolled : loop.kind;
  }

  /// Whether points past the edge may be computed too. Their sums are never stored.
  [[nodiscard]] bool may_overrun(const std::vector<Expr>& values) const {
    const auto stays_inside = [&](const Expr& load) {
      const Interval offsets = ranges_.of(simplify(load.arg(0), ranges_));
      return offsets.lo >= 0 && offsets.hi < scope_.addressing.elements(load.name());
    };
    return std::ranges::all_of(values, [&](const Expr& value) {
      return !contains(value, Op::CheckIndex) && std::ranges::all_of(loads_in(value), stays_inside);
    });
  }

  /// `loops` starts at the first reduction loop that a thread runs by itself.
  Body reduce(Loops loops, const ThreadGuards& guards) {
    const Summation summation(block_, own_, Summation::Machine::Gpu);
    const Path tile = those(loops, is_in_tile);
    const BoundedLoops whole_tile(tile, {}, ranges_);
    const Accumulators sums(block_.stage.name(), summation.totals(), whole_tile, "tile", scope_.buffers);
    Body body = sums.for_each(assign(sums.places(), summation.totals().initial));
    append(body, update(loops, guards, summation, sums.places()));

    std::optional<Expr> has_total;
    if (!crossing_.empty()) {
      if (repeats(Loops(placed_.path).first(placed_.path.size() - loops.size())))
        body.emplace_back(Barrier{});
      append(body, combine_threads(block_.stage, sums, crossing_, threads_, scope_.threads, scope_.buffers));
      for (const ThreadLoop& loop : crossing_)
        has_total = has_total.value_or(boolean(true)) && Expr::var(loop.var) < 1;
    }
    const std::vector<Expr> results = summation.finish(flattened(block_.results), sums.places());
    append(body,
           only_if(has_total, around(tile, guards.mentioning(reducing_, false), assign(outputs(), results))));
    return sums.allocate(true, std::move(body));
  }

  /// Folds the values of `loops` into `totals`.
  Body update(Loops loops, const ThreadGuards& guards, const Summation& summation, const Places& totals) {
    const std::vector<Expr> values = flattened(block_.stage.values);
    const auto add_to = [&](const Places& sums) {
      is_updating_ = true;
      Body body = walk(loops, 0, may_overrun(values) ? guards.mentioning(reducing_, true) : guards,
                       [&](const ThreadGuards&) { return just(summation.add(sums, values)); });
      is_updating_ = false;
      return body;
    };
    if (summation.cut() == nullptr) return add_to(totals);
    const Path tile = those({std::ranges::find(loops, summation.cut()), loops.end()}, is_in_tile);
    const BoundedLoops whole_tile(tile, {}, ranges_);
    const Accumulators run(block_.stage.name(), summation.written(), whole_tile, "run", scope_.buffers);
    return summation.in_runs(add_to(run.places()), run, totals, true);
  }

  /// Loops without the stages that are computed at them.
  static Body around(Loops loops, ThreadGuards guards, const Stmt& stmt) {
    const std::optional<Expr> ready = guards.take_ready(loops);
    if (loops.empty()) return only_if(ready, {stmt});
    const Loop& loop = *loops.front();
    return only_if(ready, just(For{loop.var, 0, loop.extent, loop.kind,
                                   around(loops.subspan(1), std::move(guards), stmt)}));
  }

  const LaunchScope& scope_;
  PlacedBlock placed_;
  const Block& block_;
  Loops own_;
  Ranges ranges_;
  int64_t threads_;
  Path reducing_;
  /// Its loops over blocks and threads, innermost first, with their strides.
  std::vector<std::pair<const Loop*, int64_t>> bound_;
  std::vector<ThreadLoop> crossing_;
  bool is_updating_ = false;
  bool is_at_edge_ = false;
};

}  // namespace

Body build_thread_nest(const LaunchScope& scope, const TreeNode& nest) {
  return ThreadNest(scope, nest).build();
}

}  // namespace lw::lower
