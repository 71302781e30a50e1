#include "compiler/codegen/random_schedule.h"

#include <algorithm>
#include <numeric>

#include "compiler/lower/passes.h"
#include "compiler/schedule/legality.h"
#include "compiler/schedule/replay.h"
#include "support/base/error.h"

namespace lw::testing {
namespace {

// Keeps each case quick to compile and to run.
constexpr int64_t kMaxCopies = 40;
constexpr double kMaxIterations = 2e6;
constexpr int64_t kMaxThreads = 128;

bool is_affordable(const LoopTree& tree) {
  return std::ranges::all_of(tree.blocks(), [](const PlacedBlock& placed) {
    int64_t copies = 1;
    double iterations = 1;
    for (const Loop* loop : placed.path) {
      iterations *= static_cast<double>(loop->extent);
      if (loop->is_peeled()) copies *= 3;
      if (loop->kind == LoopKind::Unrolled) copies *= loop->extent;
      if (loop->kind == LoopKind::Vector && !has_long_vector(placed)) copies *= 1 + (loop->extent / 4);
    }
    return own_extent(placed, LoopKind::Threads) <= kMaxThreads && copies <= kMaxCopies &&
           iterations <= kMaxIterations;
  });
}

class ScheduleGenerator {
 public:
  ScheduleGenerator(const Computation& computation, Dice& dice, bool for_gpu)
      : dice_(dice), tree_(computation), for_gpu_(for_gpu) {}

  Schedule generate(const Computation& computation) {
    for (auto stage = computation.stages.rbegin(); stage != computation.stages.rend(); ++stage) {
      if (dice_.one_in(4)) attempt(step::Inline{stage->name()});
    }
    for (const Stage& stage : computation.stages) {
      if (stage.is_recurrence() && dice_.one_in(2)) take_work_out_of(stage);
    }
    if (dice_.one_in(4)) rebuild_a_stage();
    if (!for_gpu_ && dice_.one_in(3)) merge_siblings();
    for (auto stage = computation.stages.rbegin(); stage != computation.stages.rend(); ++stage) {
      if (tree_.storage.contains(stage->name()) || tree_.tensor(stage->name()).role == Role::Output)
        schedule(stage->name());
    }
    if (!for_gpu_ && dice_.one_in(2)) merge_siblings();
    // Some steps come late, after other stages have been placed in the loops that they change.
    for (int64_t n = dice_.between(0, 4); n > 0; --n)
      reshape_loops(dice_.pick(tree_.blocks()).block->stage.name());
    for (int64_t n = dice_.between(0, 8); n > 0; --n)
      mark_loop(dice_.pick(tree_.blocks()).block->stage.name());
    for (const Stage& stage : computation.stages) {
      if (!tree_.storage.contains(stage.name()) || !tree_.find_block(stage.name()).block->is_merged) continue;
      if (!loops_around(stage.name(), false).empty())
        attempt(step::StoreAt{stage.name(), dice_.pick(loops_around(stage.name(), false))});
      if (!stage.axes.empty())
        attempt(step::Fold{stage.name(), dice_.between(0, std::ssize(stage.axes) - 1), dice_.between(1, 3)});
    }
    return schedule_;
  }

 private:
  bool attempt(const Step& step) {
    const bool is_parallel = std::holds_alternative<step::Parallel>(step) ||
                             std::holds_alternative<step::ParallelBlocks>(step) ||
                             std::holds_alternative<step::ParallelRoundRobin>(step);
    if (for_gpu_ && (is_parallel || std::holds_alternative<step::SoftwarePipeline>(step))) return false;
    LoopTree next = tree_;
    try {
      apply_step(next, step);
      check_legal(next);
      if (for_gpu_) lower::check_steps_fit(next, {.gpu = Gpu{}});
    } catch (const Error&) {
      return false;
    }
    if (!is_affordable(next)) return false;
    tree_ = std::move(next);
    schedule_.push_back(step);
    return true;
  }

  Symbol fresh(char letter) { return fmt::format("{}{}", letter, names_++); }

  std::vector<Symbol> loops_around(Symbol stage, bool own_only) const {
    std::vector<Symbol> names;
    for (const Loop* loop : tree_.find_block(stage).path) {
      if (!own_only || loop->owner == stage) names.push_back(loop->var);
    }
    return names;
  }

  /// The steps that need stages as they were written.
  void rebuild_a_stage() {
    const Path path = dice_.pick(tree_.blocks()).path;
    if (path.empty()) return;
    const Symbol innermost = path.back()->var;
    const Symbol partial = fresh('r');
    if (dice_.one_in(2) && attempt(step::Rfactor{dice_.pick(path)->var, dice_.between(2, 4), partial})) {
      schedule(partial);
    } else {
      attempt(step::SoftwarePipeline{innermost, dice_.between(2, 4)});
    }
  }

  void take_work_out_of(const Stage& stage) {
    const std::vector<Symbol> loops = loops_around(stage.name(), false);
    if (loops.empty()) return;
    const Symbol loop = dice_.pick(loops);
    const Symbol added = fresh('h');
    if (!stage.reduction) {
      for (const Expr& load : stage.loads()) attempt(step::Hoist{load.name(), loop, fresh('h')});
      return;
    }
    const Symbol outer = fresh('o');
    if (attempt(step::Split{loop, dice_.between(2, 8), outer, loop}) &&
        attempt(step::Precompute{stage.name(), outer, added}))
      reshape_loops(added);
  }

  void merge_siblings() {
    for (int64_t n = dice_.between(1, 6); n > 0; --n) {
      const Path a = dice_.pick(tree_.blocks()).path;
      const Path b = tree_.blocks().back().path;
      const auto [earlier, later] = std::ranges::mismatch(a, b);
      if (earlier == a.end() || later == b.end()) continue;
      const step::Merge merge{(*earlier)->var, (*later)->var};
      if (dice_.one_in(2)) attempt(step::Shift{merge.later, dice_.between(1, 3)});
      if (attempt(merge) && dice_.one_in(3)) attempt(step::Pipeline{merge.later});
    }
  }

  /// A random product of exchanges, reversals and skews.
  std::vector<Expr> unimodular_matrix() {
    Shape m{1, 0, 0, 1};
    for (int64_t n = dice_.between(1, 3); n > 0; --n) {
      const int64_t sign = dice_.pick({1, -1});
      const int64_t skew = dice_.between(-1, 1);
      m = {m[2] + (skew * m[0]), m[3] + (skew * m[1]), sign * m[0], sign * m[1]};
    }
    return {m.begin(), m.end()};
  }

  void schedule(Symbol stage) {
    place(stage);
    const std::optional<Symbol> operand = cache_an_operand(stage);
    if (!cooperate(stage)) {
      for (int64_t n = dice_.between(0, 5); n > 0; --n) reshape_loops(stage);
      if (for_gpu_) bind_loops(stage);
    }
    if (dice_.one_in(3)) attempt(step::CacheWrite{stage});
    if (operand) schedule(*operand);
    const std::vector<Expr> loads = tree_.find_block(stage).block->loads();
    if (loads.empty() || !dice_.one_in(for_gpu_ ? 3 : 4)) return;
    const Symbol copy = fresh('c');
    if (attempt(step::CacheRead{dice_.pick(loads).name(), stage, copy})) schedule(copy);
  }

  std::optional<Symbol> cache_an_operand(Symbol stage) {
    const std::vector<Expr> loads = tree_.find_block(stage).block->loads();
    if (loads.empty() || !dice_.one_in(for_gpu_ ? 2 : 8)) return std::nullopt;
    if (dice_.one_in(2)) reshape_loops(stage);
    const Symbol copy = fresh('p');
    return attempt(step::CacheOperand{dice_.pick(loads).name(), stage, copy}) ? std::optional(copy)
                                                                              : std::nullopt;
  }

  bool cooperate(Symbol stage) {
    if (!tree_.find_block(stage).block->is_cooperative) return false;
    if (!dice_.one_in(3)) attempt(step::DoubleBuffer{stage});
    return !dice_.one_in(4) && attempt(step::Cooperate{stage, dice_.pick({1, 2, 4})});
  }

  void bind_loops(Symbol stage) {
    for (const Symbol loop : loops_around(stage, true)) {
      switch (dice_.between(0, 7)) {
        case 0:
        case 1: attempt(step::BindBlocks{{loop}}); break;
        case 2:
        case 3:
        case 4: attempt(step::BindThreads{{loop}}); break;
        case 5: attempt(step::BindVirtual{{loop}}); break;
        default: break;
      }
    }
  }

  void place(Symbol name) {
    const Stage stage = tree_.find_block(name).block->stage;
    const std::vector<PlacedBlock> readers = tree_.readers_of(stage);
    if (!readers.empty() && !readers[0].path.empty() && !dice_.one_in(4)) {
      const Symbol loop = dice_.pick(readers[0].path)->var;
      if (!for_gpu_ && dice_.one_in(3)) attempt(step::ComputeSliding{name, loop});
      if (attempt(for_gpu_ && !dice_.one_in(4) ? Step(step::ComputeShared{name, loop})
                                               : step::ComputeAt{name, loop}) &&
          dice_.one_in(3))
        attempt(step::StoreAt{name, dice_.pick(loops_around(name, false))});
    }
    if (stage.axes.empty()) return;
    std::vector<int64_t> order(stage.axes.size());
    std::iota(order.begin(), order.end(), 0);
    order = dice_.shuffled(order);
    if (dice_.one_in(3)) attempt(step::Layout{name, {order.begin(), order.end()}});
    if (dice_.one_in(8)) attempt(step::Retype{name, dice_.pick({"i16", "i32", "i64", "f64"})});
    if (dice_.one_in(5)) attempt(step::PadRows{name, dice_.between(1, 4)});
    for (int cuts = 0; cuts < 2 && dice_.one_in(3); ++cuts)
      attempt(step::Pack{name, dice_.pick(order), dice_.pick({2, 3, 8})});
    if (stage.is_recurrence() || dice_.one_in(8))
      attempt(step::Fold{name, dice_.pick(order), dice_.between(1, 4)});
  }

  void reshape_loops(Symbol stage) {
    const std::vector<Symbol> loops = loops_around(stage, true);
    if (loops.empty()) return;
    const auto at = static_cast<size_t>(dice_.between(0, static_cast<int64_t>(loops.size()) - 1));
    const int64_t kind = dice_.between(-2, 9);
    if (kind < 0) {
      if (at + 1 == loops.size()) return;
      const std::vector<Symbol> pair{loops[at], loops[at + 1]};
      attempt(kind == -1 ? Step(step::Transform{pair, unimodular_matrix()})
                         : step::Tile{pair, {dice_.between(2, 5), dice_.between(2, 8)}});
    } else if (kind < 4) {
      attempt(step::Split{loops[at], dice_.pick({1, 2, 3, 4, 5, 8, 16}), fresh('o'), fresh('n')});
    } else if (kind < 7) {
      attempt(step::Reorder{dice_.shuffled(loops)});
    } else if (kind < 9 && at + 1 < loops.size()) {
      attempt(step::Fuse{{loops[at], loops[at + 1]}, fresh('f')});
    } else {
      attempt(step::Skew{loops[at], dice_.pick({-1, 1, 1, 2}), dice_.pick(loops)});
    }
  }

  void mark_loop(Symbol stage) {
    const std::vector<Symbol> loops = loops_around(stage, true);
    if (loops.empty()) return;
    const std::vector<Expr> loads = tree_.find_block(stage).block->loads();
    switch (dice_.between(0, 12)) {
      case 5: attempt(step::Peel{dice_.pick(loops), dice_.between(0, 2), dice_.between(0, 2)}); break;
      case 6: attempt(step::UnrollAndJam{dice_.pick(loops), dice_.between(2, 4)}); break;
      case 7: attempt(step::ParallelBlocks{dice_.pick(loops), dice_.between(2, 3)}); break;
      case 8: attempt(step::ParallelRoundRobin{dice_.pick(loops), dice_.between(2, 3)}); break;
      case 0:
      case 1: attempt(step::Unroll{{dice_.pick(loops)}}); break;
      case 2: attempt(step::Parallel{{dice_.pick(loops)}}); break;
      case 3: attempt(step::Parallel{{loops.begin(), loops.begin() + (loops.size() > 1 ? 2 : 1)}}); break;
      case 4:
        if (!loads.empty()) attempt(step::Prefetch{dice_.pick(loads).name(), dice_.pick(loops)});
        break;
      default: attempt(step::Vectorize{loops.back()});
    }
  }

  Dice& dice_;
  LoopTree tree_;
  bool for_gpu_;
  Schedule schedule_;
  int names_ = 0;
};

}  // namespace

Schedule random_schedule(const Computation& computation, Dice& dice) {
  return ScheduleGenerator(computation, dice, false).generate(computation);
}

Schedule random_gpu_schedule(const Computation& computation, Dice& dice) {
  return ScheduleGenerator(computation, dice, true).generate(computation);
}

}  // namespace lw::testing
