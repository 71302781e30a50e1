#pragma once

#include <optional>
#include <vector>

#include "compiler/ir/expr.h"

namespace lw::inline ir {

enum class Role : std::uint8_t {
  Input,
  /// An input known at load time. Stages that read nothing else run once, then.
  Constant,
  /// A stage's result, whose storage the schedule decides.
  Temporary,
  Output,
};

/// Where the elements lie in a caller's array, which has no room beyond its open sizes.
struct Unpadded {
  /// Nothing beyond these may be read or written.
  std::vector<Expr> sizes;
  /// In elements.
  std::vector<Expr> strides;
  Expr offset = 0;

  /// Each slice along the first dimension lies further on, by `stride` times its element of the argument
  /// `counts`.
  struct Shift {
    Symbol counts;
    Expr stride;
  };
  std::optional<Shift> shift;
};

struct Tensor {
  Symbol name;
  Role role;
  DType type;
  Shape shape;
  /// In elements, and never negative. An input's may be 0, to repeat an element.
  Shape strides;
  /// If it is set, `strides` are what they would be at the largest sizes.
  std::optional<Unpadded> unpadded;

  /// Reads an element.
  [[nodiscard]] Expr operator()(std::vector<Expr> indices) const;
  /// The elements from the first to the last, gaps included.
  [[nodiscard]] int64_t footprint() const;
};

/// An index that runs over [0, extent).
struct Axis {
  Symbol name;
  int64_t extent;
  /// An open size, at most `extent`. A reduction leaves out the points from there on, and a map leaves their
  /// elements unspecified.
  std::optional<Expr> bound;
  /// Whether a recurrence runs along it from the last point to the first.
  bool is_backward = false;

  [[nodiscard]] Expr var() const { return Expr::var(name); }
  [[nodiscard]] Expr size() const { return bound.value_or(extent); }
};

std::vector<Expr> vars_of(const std::vector<Axis>& axes);
Shape extents_of(const std::vector<Axis>& axes);
/// The product of the extents, which may be beyond any integer.
double points_of(const std::vector<Axis>& axes);

/// How a reduction folds a tuple of values into a tuple of accumulators.
struct Combiner {
  std::vector<Expr> initial;
  /// The variables of `result`: the accumulators so far, and the next values.
  std::vector<Symbol> accumulated;
  std::vector<Symbol> next;
  std::vector<Expr> result;

  /// A sum, product, maximum or minimum, for Op::Add, Mul, Max or Min.
  static Combiner of(Op op, DType type);
  /// The inverse of `of`. Only these combiners may take their values in any order.
  [[nodiscard]] std::optional<Op> builtin() const;
};

struct Reduction {
  /// Folded in row-major order.
  std::vector<Axis> axes;
  Combiner combiner;
};

/// Defines every element of its outputs. A map gives `values` at each point of `axes`; a reduction
/// combines them over its own axes too. A stage that reads its own outputs is a recurrence, and so is each
/// of a system of stages that read one another; see compiler/ir/recurrences.h.
struct Stage {
  std::vector<Symbol> outputs;
  std::vector<Axis> axes;
  std::optional<Reduction> reduction;
  /// One for each output.
  std::vector<Expr> values;
  bool is_in_system = false;
  /// The positions of the axes along which it takes turns with the stage before it, in one system.
  std::vector<size_t> shared_axes;

  /// A stage goes by the name of its first output.
  [[nodiscard]] Symbol name() const { return outputs.front(); }
  /// `axes`, then the reduction's.
  [[nodiscard]] std::vector<Axis> all_axes() const;
  /// The distinct loads in `values`.
  [[nodiscard]] std::vector<Expr> loads() const;
  [[nodiscard]] bool reads(Symbol tensor) const;
  [[nodiscard]] bool is_recurrence() const;
  /// Whether the elements that it specifies depend on an open size, or its room is too large to fill at load.
  [[nodiscard]] bool reads_open_size() const;
  [[nodiscard]] bool has_bounds() const;
};

/// Of a stage that is known to have one.
const Reduction& reduction_of(const Stage& stage);

/// What a kernel's author asks of the rules that derive schedules. No hint changes a value.
struct Hint {
  enum class Kind : std::uint8_t {
    /// Vectors run along the one axis given.
    Vectorize,
    /// The axes given are unrolled whole, so that what they alone decide becomes a constant.
    Unroll,
    Inline,
    /// The stage is computed whole, before its readers.
    Root,
  };

  Symbol stage;
  Kind kind;
  std::vector<Symbol> axes;
};

/// What to compute: tensors, and stages that each read only earlier ones, or those of their own system.
struct Computation {
  std::vector<Tensor> tensors;
  std::vector<Stage> stages;
  std::vector<Hint> hints;

  // These four add row-major tensors, and refuse a name that is taken.
  Tensor add_input(Symbol name, DType type, Shape shape, Role role = Role::Input);
  Tensor add_map(Symbol name, std::vector<Axis> axes, Expr value, Role role = Role::Temporary);
  Tensor add_reduction(Symbol name, std::vector<Axis> axes, Op combine, std::vector<Axis> over, Expr value,
                       Role role = Role::Temporary);
  void add_stage(Stage stage, Role role = Role::Temporary);

  [[nodiscard]] const Tensor* find(Symbol name) const;
  [[nodiscard]] const Tensor& tensor(Symbol name) const;
  [[nodiscard]] Tensor& tensor(Symbol name);
  /// The stage that defines a tensor; null for an input.
  [[nodiscard]] const Stage* producer(Symbol tensor) const;

  /// The buffers that a caller passes: inputs and constants in their order, then outputs in stage order.
  [[nodiscard]] std::vector<Tensor> arguments() const;
  /// The arithmetic operations in one run, counting a multiply-add as two. Those on i64 are taken for
  /// indexing.
  [[nodiscard]] double flops() const;
};

/// Refuses unknown names, mismatched types or ranks, and reads that may be out of bounds.
void validate(const Computation& computation);

/// The same computation, with its arguments in the same order, under names that depend only on structure.
Computation with_canonical_names(const Computation& computation);

/// One unit of tuning: computations that give the same result from the same arguments.
struct Task {
  std::vector<Computation> variants;
};

}  // namespace lw::inline ir
