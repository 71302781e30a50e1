// Cuts a recurrence's innermost loop wherever a condition on indices changes. This is index-set splitting.
//
//   for j in 0 .. 100:                               =>  if t <= 0: for j in 0 .. 100: U[t, j] = A[j]
//     U[t, j] = select(t <= 0 || j <= 0, A[j], ...)      else: U[t, 0] = A[0]
//                                                              for j in 1 .. 100: U[t, j] = ...

#include <algorithm>
#include "compiler/ir/cases.h"
#include "compiler/ir/simplify.h"
#include "compiler/ir/traverse.h"
#include "compiler/lower/accumulators.h"
#include "compiler/lower/passes.h"

namespace lw::lower {
namespace {

// Of one loop. A condition that stays the same all through it costs little, so it gets versions only early
// on.
constexpr int kMostVersionsForSteadyTests = 10;
constexpr int kMostVersions = 40;

bool changes_nothing(const Stmt& stmt) {
  const Store* store = stmt.as<Store>();
  return store != nullptr && std::ranges::all_of(store->items, [](const Store::Item& item) {
           return item.value == Expr::load(item.buffer, item.value.type(), {item.offset});
         });
}

class CaseSplitter {
 public:
  explicit CaseSplitter(std::vector<Buffer>& buffers) : buffers_(buffers) {}

  void walk(Body& body, const Ranges& ranges) {
    Body result;
    for (Stmt& stmt : body) {
      For* loop = stmt.as<For>();
      if (loop != nullptr && loop->sweep != Sweep::No) {
        versions_ = 1;
        append(result, split(std::move(*loop), ranges));
        continue;
      }
      if (loop != nullptr) {
        around_.push_back(loop->var);
        walk(loop->body, ranges_inside(*loop, ranges));
        around_.pop_back();
      } else if (If* branch = stmt.as<If>()) {
        walk(branch->then, ranges_where(branch->condition, true, ranges));
        walk(branch->otherwise, ranges_where(branch->condition, false, ranges));
      } else {
        for (Body* inner : bodies_of(stmt)) walk(*inner, ranges);
      }
      result.push_back(std::move(stmt));
    }
    body = std::move(result);
  }

 private:
  /// How deep the innermost loop in a test is, with the swept one after those around it. Nothing for a test
  /// of a loop inside.
  [[nodiscard]] std::optional<size_t> depth_of(const Expr& test, Symbol swept) const {
    size_t depth = 0;
    visit(test, [&](const Expr& part) {
      if (part.op() != Op::Var) return;
      const auto outer = std::ranges::find(around_, part.name());
      depth = std::max<size_t>(
          depth, outer - around_.begin() + (outer == around_.end() && part.name() != swept ? 1 : 0));
    });
    return depth <= around_.size() ? std::optional(depth) : std::nullopt;
  }

  /// The test of the outermost loop, so that partition_loops can lift each to its own.
  [[nodiscard]] std::optional<Expr> next_test(For& loop, const Ranges& inside) const {
    std::optional<std::pair<size_t, Expr>> best;
    map_exprs(loop.body, [&](const Expr& root) {
      visit(root, [&](const Expr& test) {
        if (!slack_of(test) || !is_linear_test(test, loop.var, inside)) return;
        const std::optional<size_t> depth = depth_of(test, loop.var);
        if (!depth || (versions_ >= kMostVersionsForSteadyTests && !turn_of(test, loop.var))) return;
        if (!best || *depth < best->first) best = {*depth, test};
      });
      return root;
    });
    return best ? std::optional(best->second) : std::nullopt;
  }

  Body split(For loop, const Ranges& ranges) {
    loop.begin = simplify(loop.begin, ranges);
    loop.end = simplify(loop.end, ranges);
    if (ranges.is_unreachable() || ranges.of(loop.end - loop.begin).hi <= 0) return {};
    const Ranges inside = ranges_inside(loop, ranges);
    simplify_stmts(loop.body, inside);
    rewrite(loop.body, [](Stmt stmt) { return changes_nothing(stmt) ? Body() : just(std::move(stmt)); });
    if (loop.body.empty()) return {};

    const std::optional<Expr> test = next_test(loop, inside);
    if (!test) {
      if (loop.sweep != Sweep::InVectors) return just(std::move(loop));
      std::optional<Body> pieces = cut_by_data(loop, ranges, buffers_);
      return pieces ? std::move(*pieces) : with_steady_loads_hoisted(std::move(loop));
    }
    if (++versions_ > kMostVersions) {
      // Only the cuts would have made vectors safe.
      loop.sweep = Sweep::Serial;
      return just(std::move(loop));
    }
    const auto where = [&](bool holds) { return replaced(loop, *test, boolean(holds)); };
    const std::optional<Turn> turn = turn_of(*test, loop.var);
    if (!turn) {
      If branch{*test, split(where(true), ranges_where(*test, true, ranges))};
      branch.otherwise = split(where(false), ranges_where(*test, false, ranges));
      return just(std::move(branch));
    }
    auto [before, after] = cut_at(loop, *test, *turn);
    Body result = split(std::move(before), ranges);
    append(result, split(std::move(after), ranges));
    return result;
  }

  /// LLVM cannot tell that the loop's stores miss these. They do, or it could not run as vectors.
  Body with_steady_loads_hoisted(For loop) {
    Store* store = loop.body.size() == 1 ? loop.body.front().as<Store>() : nullptr;
    if (store == nullptr) return just(std::move(loop));
    Places loads;
    for (const Store::Item& item : store->items) {
      for (const Expr& load : certain_loads(item.value)) {
        const bool is_stored = std::ranges::count(store->items, load.name(), &Store::Item::buffer) > 0;
        if (is_stored && !mentions(load, loop.var) && std::ranges::count(loads, load) == 0)
          loads.push_back(load);
      }
    }
    if (loads.empty()) return just(std::move(loop));
    Places registers;
    for (const Expr& load : loads) registers.push_back(add_register(buffers_, load, 1));
    for (Store::Item& item : store->items) {
      item.value = rewrite(item.value, [&](const Expr& expr) {
        const auto found = std::ranges::find(loads, expr);
        return found == loads.end() ? expr : registers[found - loads.begin()];
      });
    }
    const Expr runs = loop.begin < loop.end;
    Body body = just(assign(registers, loads));
    body.emplace_back(std::move(loop));
    for (const Expr& each : registers) body = just(Allocate{each.name(), false, std::move(body)});
    return only_if(runs, std::move(body));
  }

  std::vector<Buffer>& buffers_;
  std::vector<Symbol> around_;
  int versions_ = 0;
};

}  // namespace

For replaced(For loop, const Expr& from, const Expr& to) {
  map_exprs(loop.body, [&](const Expr& root) {
    return rewrite(root, [&](const Expr& expr) { return expr == from ? to : expr; });
  });
  return loop;
}

std::pair<For, For> cut_at(const For& loop, const Expr& comparison, const Turn& turn) {
  std::pair parts{replaced(loop, comparison, boolean(!turn.holds_from_there)),
                  replaced(loop, comparison, boolean(turn.holds_from_there))};
  parts.first.end = minimum(loop.end, turn.at);
  parts.second.begin = maximum(loop.begin, turn.at);
  return parts;
}

void split_cases(Body& body, std::vector<Buffer>& buffers) {
  bool has_sweep = false;
  visit(body, [&](const Stmt& stmt) {
    has_sweep = has_sweep || (stmt.as<For>() != nullptr && stmt.as<For>()->sweep != Sweep::No);
  });
  if (has_sweep) CaseSplitter(buffers).walk(body, {});
}

}  // namespace lw::lower
