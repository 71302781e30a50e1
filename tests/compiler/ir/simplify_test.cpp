#include "compiler/ir/simplify.h"

#include <gtest/gtest.h>

#include "compiler/ir/apply.h"
#include "compiler/ir/dice.h"
#include "compiler/ir/printer.h"

namespace lw::inline ir {
namespace {

const Expr i = Expr::var("i");
const Expr j = Expr::var("j");

Ranges box(Interval of_i, Interval of_j) {
  Ranges ranges;
  ranges.set("i", of_i);
  ranges.set("j", of_j);
  return ranges;
}

std::string simplified(const Expr& expr, const Ranges& ranges = box({0, 99}, {0, 7})) {
  return to_text(simplify(expr, ranges));
}

TEST(Simplify, GathersSums) { EXPECT_EQ(simplified((j + i * 2) * 3 - j - i * 6 + 1 + 1), "j * 2 + 2"); }

TEST(Simplify, UndoesASplit) {
  EXPECT_EQ(simplified((i * 8 + j) / 8), "i");
  EXPECT_EQ(simplified((i * 8 + j) % 8), "j");
  EXPECT_EQ(simplified((i * 8 + j) / 16), "i / 2");
}

TEST(Simplify, UndoesAFusion) { EXPECT_EQ(simplified(i / 35 * 70 + i / 7 % 5 * 14 + i % 7 * 2), "i * 2"); }

TEST(Simplify, DecidesFromRanges) {
  EXPECT_EQ(simplified(minimum(j, 7) + maximum(i, 0)), "i + j");
  EXPECT_EQ(simplified(j < 8 && i >= 0), "true");
  EXPECT_EQ(simplified(check_index(j, 8)), "j");
}

TEST(Simplify, UsesFactsAboutSums) {
  Ranges ranges = box({0, 99}, {0, 7});
  ranges.assume(i * 8 + j < 500);
  EXPECT_EQ(simplified(minimum(6, 3000 - i * 48 - j * 6), ranges), "6");
}

TEST(Simplify, UsesTheConditionOfASelect) {
  EXPECT_EQ(simplified(select(i < 4, i / 4, minimum(i, 4))), "select(i < 4, 0, 4)");
}

TEST(Simplify, LeavesDataThatMayWrap) {
  const Expr data = Expr::load("x", DType::I64, {});
  EXPECT_EQ(simplified(data < data + 1), "x[] < x[] + 1");
  EXPECT_EQ(simplified(data * 2 / 2), "x[] * 2 / 2");
}

TEST(Simplify, KeepsTheCheckOfAnIndexWithOneLegalValue) {
  EXPECT_EQ(simplified(check_index(Expr::load("x", DType::I64, {}), 1) + 0), "checked(x[], 1)");
}

TEST(Simplify, LeavesFloatsAlone) {
  const Expr x = Expr::var("x", DType::F32);
  EXPECT_EQ(simplified(x * constant(DType::F32, 0) + (x - x)), "x * 0.0 + (x - x)");
}

Expr random_index(testing::Dice& dice, int depth) {
  if (depth == 0) return dice.one_in(4) ? Expr(dice.between(-9, 9)) : dice.pick({i, j});
  const Expr a = random_index(dice, depth - 1);
  const Expr b = random_index(dice, static_cast<int>(dice.between(0, depth - 1)));
  const int64_t c = dice.pick({1, 2, 3, 4, 6, 8, 12, -2});
  switch (dice.between(0, 7)) {
    case 0: return a * c + b;
    case 1: return a / c;
    case 2: return a % c;
    case 3: return a / c * dice.between(1, 8) + a % c;
    case 4: return select(Expr::make(dice.pick({Op::Lt, Op::Le, Op::Eq, Op::Ne}), {a, b}), a - b, b / c);
    case 5: return Expr::make(Op::Abs, {a});
    default: return Expr::make(dice.pick({Op::Sub, Op::Mul, Op::Min, Op::Max, Op::Div, Op::Mod}), {a, b});
  }
}

Scalar value_at(const Expr& expr, int64_t at_i, int64_t at_j) {
  const auto operand = [&](size_t position) { return value_at(expr.arg(position), at_i, at_j); };
  if (expr.op() == Op::Const) return expr.value();
  if (expr.op() == Op::Var) return Scalar::from_integer(DType::I64, expr == i ? at_i : at_j);
  if (expr.op() == Op::Select) return operand(operand(0).integer() != 0 ? 1 : 2);
  return apply(expr.op(), operand(0), expr.args().size() > 1 ? operand(1) : Scalar());
}

TEST(Simplify, KeepsValuesAndBoundsThemOnRandomIndices) {
  for (int seed = 0; seed < 4000; ++seed) {
    testing::Dice dice(seed);
    const Interval of_i{dice.between(-4, 2), dice.between(2, 9)};
    const Interval of_j{0, dice.between(0, 5)};
    const Expr known = random_index(dice, 1) <= random_index(dice, 1);
    Ranges ranges = box(of_i, of_j);
    ranges.assume(known);
    const Expr expr = random_index(dice, 3);
    const Expr result = simplify(expr, ranges);
    const Interval bounds = ranges.of(expr);
    for (int64_t a = of_i.lo; a <= of_i.hi; ++a) {
      for (int64_t b = of_j.lo; b <= of_j.hi; ++b) {
        if (value_at(known, a, b).integer() == 0) continue;
        const int64_t wanted = value_at(expr, a, b).integer();
        ASSERT_TRUE(value_at(result, a, b).integer() == wanted && bounds.lo <= wanted &&
                    wanted <= bounds.hi && !ranges.is_unreachable())
            << "seed " << seed << ": " << to_text(expr) << " became " << to_text(result) << " where "
            << to_text(known);
      }
    }
  }
}

}  // namespace
}  // namespace lw::inline ir
