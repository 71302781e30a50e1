#include <algorithm>

#include "compiler/schedule/apply_step.h"
#include "compiler/schedule/tree_edits.h"
#include "support/base/error.h"

namespace lw::inline schedule {
namespace {

constexpr int64_t kMaxSkew = int64_t{1} << 24;
// So small that no determinant, and no index, can overflow.
constexpr size_t kMaxTransformedLoops = 4;
constexpr int64_t kMaxMatrixEntry = 16;

using Matrix = std::vector<Shape>;

Matrix without(Matrix matrix, size_t row, size_t column) {
  matrix.erase(matrix.begin() + static_cast<std::ptrdiff_t>(row));
  for (Shape& entries : matrix) entries.erase(entries.begin() + static_cast<std::ptrdiff_t>(column));
  return matrix;
}

int64_t determinant(const Matrix& matrix);

int64_t cofactor(const Matrix& matrix, size_t row, size_t column) {
  return ((row + column) % 2 == 0 ? 1 : -1) * determinant(without(matrix, row, column));
}

int64_t determinant(const Matrix& matrix) {
  int64_t sum = matrix.empty() ? 1 : 0;
  for (size_t column = 0; column < matrix.size(); ++column)
    sum += matrix[0][column] * cofactor(matrix, 0, column);
  return sum;
}

Matrix square_matrix(const std::vector<Expr>& entries, size_t size) {
  if (size > kMaxTransformedLoops) fail("at most {} loops can be transformed at once", kMaxTransformedLoops);
  if (entries.size() != size * size)
    fail("{} loops need a matrix of {} numbers, row by row", size, size * size);
  Matrix matrix(size, Shape(size));
  for (size_t i = 0; i < entries.size(); ++i) {
    matrix[i / size][i % size] = number_in(entries[i], -kMaxMatrixEntry, kMaxMatrixEntry, "an entry");
  }
  return matrix;
}

void keep_in_range(LoopTree& tree, Loop& loop, const Expr& original, int64_t extent) {
  add_guard(tree, loop, original);
  add_guard(tree, loop, extent - 1 - original);
}

}  // namespace

void apply(LoopTree& tree, const step::Skew& skew) {
  Loop& loop = tree.loop(skew.loop);
  const Loop& outer = tree.loop(skew.outer);
  require_plain(loop);
  if (&outer == &loop || outer.owner != loop.owner ||
      std::ranges::count(tree.path_to(loop.var), &outer) == 0) {
    fail("{} is not a loop of {} around {}", outer.var, loop.owner, loop.var);
  }
  if (loop.reduces || outer.reduces) fail("reduction loops cannot be skewed");
  const int64_t factor = number_in(skew.factor, -kMaxSkew, kMaxSkew, "the factor");
  require_size(outer.extent, std::abs(factor));

  const int64_t drift = factor * (std::max<int64_t>(outer.extent, 1) - 1);
  const Expr original = Expr::var(loop.var) - Expr::var(outer.var) * factor + std::min<int64_t>(drift, 0);
  substitute_inside(loop, {{loop.var, original}});
  keep_in_range(tree, loop, original, loop.extent);
  loop.extent += std::abs(drift);
}

void apply(LoopTree& tree, const step::Shift& shift) {
  Loop& loop = tree.loop(shift.loop);
  require_plain(loop);
  if (loop.reduces) fail("a reduction loop cannot be shifted");
  const int64_t delay = number_in(shift.delay, 0, kMaxSkew, "the delay");
  const Expr original = Expr::var(loop.var) - delay;
  substitute_inside(loop, {{loop.var, original}});
  add_guard(tree, loop, original);
  loop.extent += delay;
}

void apply(LoopTree& tree, const step::Transform& transform) {
  const std::vector<Loop*> chain = exact_chain(tree, transform.loops);
  if (std::ranges::any_of(chain, &Loop::reduces)) fail("reduction loops cannot be transformed; use reorder");
  const size_t size = chain.size();
  const Matrix matrix = square_matrix(transform.matrix, size);
  const int64_t sign = determinant(matrix);
  if (std::abs(sign) != 1) {
    fail("the determinant is {}, so iterations would be lost or repeated; it must be 1 or -1", sign);
  }

  // Each new counter runs over the box round its values, from 0.
  Shape least(size, 0);
  Shape extents(size, 1);
  for (size_t row = 0; row < size; ++row) {
    for (size_t column = 0; column < size; ++column) {
      const int64_t reach = matrix[row][column] * (std::max<int64_t>(chain[column]->extent, 1) - 1);
      least[row] += std::min<int64_t>(reach, 0);
      extents[row] += std::abs(reach);
    }
    require_size(extents[row], 1);
  }
  Substitution originals;
  for (size_t column = 0; column < size; ++column) {
    Linear original;
    for (size_t row = 0; row < size; ++row) {
      original.add(Linear::of(Expr::var(chain[row]->var) + least[row]), sign * cofactor(matrix, row, column));
    }
    originals.emplace_back(chain[column]->var, original.expr());
  }
  substitute_inside(*chain.back(), originals);
  for (size_t i = 0; i < size; ++i) {
    keep_in_range(tree, *chain.back(), originals[i].second, std::exchange(chain[i]->extent, extents[i]));
  }
}

}  // namespace lw::inline schedule
