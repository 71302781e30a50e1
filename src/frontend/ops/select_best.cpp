#include "frontend/ops/select_best.h"

#include <algorithm>
#include <bit>
#include <cmath>

#include "frontend/ops/elementwise.h"
#include "support/base/arithmetic.h"

namespace lw::ops {
namespace {

/// A merge is cut into pieces of this many steps, which a GPU's threads can take side by side. It exceeds the
/// steps of any binary search, so finding where the pieces start costs less than merging them.
constexpr int64_t kStepsInPiece = 128;

Expr element_or(const Tensor& rows, const Expr& length, const Axis& row, const Expr& position,
                const Expr& beyond) {
  return select(position < length, rows({row.var(), clamped(position, length)}), beyond);
}

}  // namespace

Expr worst_of(DType type, bool largest) {
  if (largest) return Expr(Scalar::lowest(type));
  return is_float(type) ? constant(type, NAN) : Expr(Scalar::highest(type));
}

Computation best_of_groups(const TensorType& rows, int64_t group, int64_t count, bool largest) {
  Computation computation;
  const Tensor x = add_operand(computation, rows);
  const Axis row = axis_over("row", rows.size(0));
  const Axis which = axis_over("group", parts_of(maximum(rows.size(1), 1), group));
  const Axis own{"own", group};
  const Axis other{"other", group};
  const Tensor grouped = computation.add_map(
      "grouped", {row, which, own},
      element_or(x, rows.size(1), row, which.var() * group + own.var(), worst_of(rows.type, largest)));

  const Expr mine = grouped(vars_of({row, which, own}));
  const Expr theirs = grouped(vars_of({row, which, other}));
  // As wide as the values mostly are, so that the vectors match.
  const Expr is_earlier = Expr::cast(DType::I32, other.var()) < Expr::cast(DType::I32, own.var());
  const Expr precedes = outranks(theirs, mine, largest) || (is_earlier && !outranks(mine, theirs, largest));
  const Tensor ranks =
      add_fold(computation, "ranks", {row, which, own}, Op::Add, {other}, Expr::cast(DType::I32, precedes));

  const Axis rank{"rank", count};
  const Expr has_rank = equal(rank.var(), Expr::cast(DType::I64, ranks(vars_of({row, which, own}))));
  add_fold(computation, "y", {row, which, rank}, Op::Add, {own},
           select(has_rank, which.var() * group + own.var(), 0));
  return computation;
}

Computation best_of_pairs(const TensorType& rows, int64_t run, int64_t count, bool largest) {
  Computation computation;
  const Tensor x = add_operand(computation, rows);
  const Axis row = axis_over("row", rows.size(0));
  const Axis pair = axis_over("pair", parts_of(rows.size(1), 2 * run));
  const Axis piece{"piece", ceil_div(count, kStepsInPiece)};
  const int64_t steps = ceil_div(count, piece.extent);
  const Expr left = pair.var() * (2 * run);
  const Expr right = left + run;
  // Whether element `i` of the left run goes before element `j` of the right one.
  const auto left_goes_first = [&](const Expr& i, const Expr& j) {
    const Expr worst = worst_of(rows.type, largest);
    return i < run && (j >= run || !outranks(element_or(x, rows.size(1), row, right + j, worst),
                                             element_or(x, rows.size(1), row, left + i, worst), largest));
  };
  const auto count_at = [&](Symbol stage, const Expr& which_piece, const Expr& position) {
    return Expr::load(stage, DType::I64, {row.var(), pair.var(), which_piece, position});
  };

  // How many of the results before a piece come from the left run: a binary search, from the highest bit
  // down.
  const Expr before = piece.var() * steps;
  Expr start = 0;
  if (piece.extent > 1) {
    const Axis bit{"bit", static_cast<int64_t>(std::bit_width(static_cast<std::uint64_t>(run)))};
    const Expr known = select(bit.var() >= 1, count_at("found", piece.var(), bit.var() - 1), 0);
    const Expr guess = known + Expr::make(Op::ShiftLeft, {1, Expr(bit.extent - 1) - bit.var()});
    computation.add_map("found", {row, pair, piece, bit},
                        select(guess <= before && left_goes_first(guess - 1, before - guess), guess, known));
    start = count_at("found", piece.var(), bit.extent - 1);
  }

  // The same count before each step of a piece, and after its last.
  const Axis step{"step", steps + 1};
  const Expr so_far = count_at("taken", piece.var(), step.var() - 1);
  const Expr takes_left = left_goes_first(so_far, before + step.var() - 1 - so_far);
  computation.add_map("taken", {row, pair, piece, step},
                      select(step.var() >= 1, so_far + Expr::cast(DType::I64, takes_left), start));

  const Axis rank{"rank", count};
  const Expr taken = count_at("taken", rank.var() / steps, rank.var() % steps);
  const Expr next = count_at("taken", rank.var() / steps, rank.var() % steps + 1);
  computation.add_map("y", {row, pair, rank}, select(next > taken, left + taken, right + rank.var() - taken));
  return computation;
}

Computation take_from_rows(const TensorType& rows, const TensorType& positions, const Expr& beyond) {
  Computation computation;
  const Tensor x = add_operand(computation, rows);
  const std::vector<Axis> axes = axes_over(positions);
  const Expr position = add_operand(computation, positions)(vars_of(axes));
  computation.add_map("y", axes, element_or(x, rows.size(1), axes.front(), position, beyond));
  return computation;
}

}  // namespace lw::ops
