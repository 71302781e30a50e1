// Cuts a vector loop by numbers that come from data but stay the same all through it, as the weight of an
// item does in a knapsack problem.
//
//   for c: B[c] = select(W[n] <= c,       =>  w = W[n]
//                   A[checked(c - W[n])], 0)    for c in 0 .. w: B[c] = 0
//                                               if the first and the last index are in range:
//                                                 for c in w .. end: B[c] = A[c - w]

#include <algorithm>
#include "compiler/ir/simplify.h"
#include "compiler/ir/traverse.h"
#include "compiler/lower/accumulators.h"
#include "compiler/lower/passes.h"

namespace lw::lower {
namespace {

// Each may double the code.
constexpr int kMostCuts = 4;

/// The comparisons and checks of indices that move with a loop, and read data but only `steady`.
std::vector<Expr> moving_tests(const For& loop, const Places& steady) {
  const auto is_steady = [&](const Expr& load) { return std::ranges::count(steady, load) > 0; };
  const auto has_check = [](const Expr& expr) { return contains(expr, Op::CheckIndex); };
  std::vector<Expr> tests;
  for (const Store::Item& item : loop.body.front().as<Store>()->items) {
    visit(item.value, [&](const Expr& test) {
      if ((test.op() != Op::CheckIndex && !slack_of(test)) || std::ranges::any_of(test.args(), has_check))
        return;
      const Places loads = loads_in(test);
      if (!loads.empty() && std::ranges::all_of(loads, is_steady) &&
          Linear::of(test.arg(0) - test.arg(1)).slope(loop.var).value_or(0) != 0)
        tests.push_back(test);
    });
  }
  return tests;
}

/// The reads that decide such tests. They can be made before the loop, since each iteration makes them.
Places deciding_loads(const For& loop) {
  const std::vector<Store::Item>& items = loop.body.front().as<Store>()->items;
  Places steady;
  for (const Store::Item& item : items) {
    for (const Expr& load : certain_loads(item.value)) {
      if (!is_float(load.type()) && !mentions(load, loop.var) &&
          std::ranges::count(items, load.name(), &Store::Item::buffer) == 0)
        steady.push_back(load);
    }
  }
  Places deciding;
  for (const Expr& test : moving_tests(loop, steady)) {
    for (const Expr& load : loads_in(test)) {
      if (std::ranges::count(deciding, load) == 0 && loads_in(load.arg(0)).empty()) deciding.push_back(load);
    }
  }
  return deciding;
}

Body cut(For loop, const Ranges& ranges, const Places& registers, int cuts_left) {
  const Ranges inside = ranges_inside(loop, ranges);
  simplify_stmts(loop.body, inside);
  if (loop.body.size() != 1 || loop.body.front().as<Store>() == nullptr) return just(std::move(loop));
  std::vector<Expr> tests = moving_tests(loop, registers);
  std::erase_if(tests, [&](const Expr& test) {
    return !inside.of(test.arg(0)).is_bounded() || !inside.of(test.arg(1)).is_bounded();
  });
  if (tests.empty() || cuts_left == 0) return just(std::move(loop));
  // A comparison comes first, since it may be what keeps an index in range.
  const Expr test = *std::ranges::min_element(tests, {}, [](const Expr& each) { return !slack_of(each); });

  if (const std::optional<Turn> turn = turn_of(test, loop.var)) {
    auto [before, after] = cut_at(loop, test, *turn);
    Body result = cut(std::move(before), ranges, registers, cuts_left - 1);
    append(result, cut(std::move(after), ranges, registers, cuts_left - 1));
    return result;
  }
  const auto is_in_range_at = [&](const Expr& iteration) {
    const Expr index = substitute(test.arg(0), {{loop.var, iteration}});
    return 0 <= index && index < test.arg(1);
  };
  If branch{is_in_range_at(loop.begin) && is_in_range_at(loop.end - 1),
            cut(replaced(loop, test, test.arg(0)), ranges, registers, cuts_left - 1)};
  branch.otherwise = just(std::move(loop));
  return just(std::move(branch));
}

}  // namespace

std::optional<Body> cut_by_data(const For& loop, const Ranges& ranges, std::vector<Buffer>& buffers) {
  if (loop.body.size() != 1 || loop.body.front().as<Store>() == nullptr) return std::nullopt;
  const Places loads = deciding_loads(loop);
  if (loads.empty()) return std::nullopt;

  // Indices are reasoned about only far from overflow, so the cuts are for numbers that fit in 32 bits.
  For with_registers = loop;
  Places registers;
  Places values;
  Expr all_fit = boolean(true);
  for (const Expr& load : loads) {
    const Expr& value = values.emplace_back(size_of(load.type()) < 8 ? load : Expr::cast(DType::I32, load));
    registers.push_back(add_register(buffers, Expr::load(load.name(), value.type(), load.args()), 1));
    const Expr held = Expr::cast(load.type(), registers.back());
    with_registers = replaced(std::move(with_registers), load, held);
    if (value != load) all_fit = all_fit && equal(held, load);
  }
  Body body = just(assign(registers, values));
  body.emplace_back(If{all_fit, cut(std::move(with_registers), ranges, registers, kMostCuts), just(loop)});
  for (const Expr& each : registers) body = just(Allocate{each.name(), false, std::move(body)});
  return only_if(loop.begin < loop.end, std::move(body));
}

}  // namespace lw::lower
