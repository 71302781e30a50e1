#include "codegen/random_schedule.h"

#include <algorithm>
#include <numeric>

#include "base/error.h"
#include "schedule/legality.h"
#include "schedule/replay.h"

namespace lw::testing {
namespace {

// Keeps each case quick to compile and to run.
constexpr int64_t kMaxCopies = 40;
constexpr double kMaxIterations = 2e6;

bool is_affordable(const LoopTree& tree) {
  return std::ranges::all_of(tree.blocks(), [](const PlacedBlock& placed) {
    int64_t copies = 1;
    double iterations = 1;
    for (const Loop* loop : placed.path) {
      iterations *= static_cast<double>(loop->extent);
      if (loop->kind == LoopKind::Unrolled) copies *= loop->extent;
      if (loop->kind == LoopKind::Vector) copies *= 1 + (loop->extent / 4);
    }
    return copies <= kMaxCopies && iterations <= kMaxIterations;
  });
}

class Generator {
 public:
  Generator(const Computation& computation, Dice& dice) : dice_(dice), tree_(computation) {}

  Schedule generate(const Computation& computation) {
    for (auto stage = computation.stages.rbegin(); stage != computation.stages.rend(); ++stage) {
      if (dice_.one_in(4)) attempt(step::Inline{stage->name()});
    }
    for (auto stage = computation.stages.rbegin(); stage != computation.stages.rend(); ++stage) {
      if (tree_.storage.contains(stage->name()) || tree_.tensor(stage->name()).role == Role::Output)
        schedule(stage->name());
    }
    // Some steps come late, after other stages have been placed in the loops that they change.
    for (int64_t n = dice_.between(0, 4); n > 0; --n)
      reshape_loops(dice_.pick(tree_.blocks()).block->stage.name());
    for (int64_t n = dice_.between(0, 8); n > 0; --n)
      mark_loop(dice_.pick(tree_.blocks()).block->stage.name());
    return schedule_;
  }

 private:
  bool attempt(const Step& step) {
    LoopTree next = tree_;
    try {
      apply_step(next, step);
      check_legal(next);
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

  void schedule(Symbol stage) {
    place(stage);
    for (int64_t n = dice_.between(0, 5); n > 0; --n) reshape_loops(stage);
    if (dice_.one_in(3)) attempt(step::CacheWrite{stage});
    const std::vector<Expr> loads = tree_.find_block(stage).block->loads();
    if (loads.empty() || !dice_.one_in(4)) return;
    const Symbol copy = fresh('c');
    if (attempt(step::CacheRead{dice_.pick(loads).name(), stage, copy})) schedule(copy);
  }

  void place(Symbol name) {
    const Stage stage = tree_.find_block(name).block->stage;
    const std::vector<PlacedBlock> readers = tree_.readers_of(stage);
    if (!readers.empty() && !readers[0].path.empty() && !dice_.one_in(4)) {
      const Symbol loop = dice_.pick(readers[0].path)->var;
      if (attempt(step::ComputeAt{name, loop}) && dice_.one_in(3))
        attempt(step::StoreAt{name, dice_.pick(loops_around(name, false))});
    }
    if (stage.axes.empty()) return;
    std::vector<int64_t> order(stage.axes.size());
    std::iota(order.begin(), order.end(), 0);
    order = dice_.shuffled(order);
    if (dice_.one_in(3)) attempt(step::Layout{name, {order.begin(), order.end()}});
    if (dice_.one_in(4)) attempt(step::Pack{name, dice_.pick(order), dice_.pick({2, 3, 8})});
    if (stage.is_recurrence() || dice_.one_in(8))
      attempt(step::Fold{name, dice_.pick(order), dice_.between(1, 4)});
  }

  void reshape_loops(Symbol stage) {
    const std::vector<Symbol> loops = loops_around(stage, true);
    if (loops.empty()) return;
    const auto at = static_cast<size_t>(dice_.between(0, static_cast<int64_t>(loops.size()) - 1));
    const int64_t kind = dice_.between(0, 9);
    if (kind < 4) {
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
    switch (dice_.between(0, 7)) {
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
  Schedule schedule_;
  int names_ = 0;
};

}  // namespace

Schedule random_schedule(const Computation& computation, Dice& dice) {
  return Generator(computation, dice).generate(computation);
}

}  // namespace lw::testing
