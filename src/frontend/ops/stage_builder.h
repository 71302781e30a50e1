#pragma once

#include <functional>
#include <string_view>
#include <vector>

#include "compiler/ir/computation.h"

// What the variants and their guards are built with.

namespace lw::ops {

/// The stage that a variant would compute in another way: the largest, if it is of f32. Null if that has
/// hints, since their author means the loops as they are written.
const Stage* stage_to_replace(const Computation& computation);

/// With canonical names. `add_stages` adds what it needs, and returns the value over the stage's spatial
/// axes.
Computation with_stage_replaced(const Computation& computation, const Stage& replaced,
                                const std::function<Expr(Computation&)>& add_stages);

/// Adds stages to a computation. Their names and axes end in `%`, which no other has.
class StageBuilder {
 public:
  using Matrix = std::vector<std::vector<double>>;

  explicit StageBuilder(Computation& computation) : computation_(&computation) {}

  Symbol fresh(std::string_view name);

  // These two return the new tensor's element at `axes`.
  Expr map(std::string_view name, const std::vector<Axis>& axes, const Expr& value);
  Expr fold(std::string_view name, const std::vector<Axis>& axes, Op combine, const std::vector<Axis>& over,
            const Expr& value);

  /// Whether a condition holds at any point of `axes`.
  Expr any(const std::vector<Axis>& axes, const Expr& condition);
  /// Whether the weights at all points of `axes` look as if they were made by hand.
  Expr are_hand_made(const std::vector<Axis>& axes, const Expr& weight);

  /// Multiplies one dimension of a stage's tensor by a small matrix.
  Tensor transformed(const Tensor& tensor, size_t dimension, const Matrix& matrix);

 private:
  Tensor add_table(const Matrix& matrix, DType type);

  Computation* computation_;
  int names_ = 0;
};

}  // namespace lw::ops
