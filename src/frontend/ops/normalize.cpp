#include "frontend/ops/normalize.h"

#include "frontend/ops/elementwise.h"

namespace lw::ops {
namespace {

/// An element of a tensor shaped like the operand, at any point.
using Field = std::function<Expr(const std::vector<Axis>&)>;

/// Builds a computation that alternates between the operand's elements and statistics of its rows.
class Rows {
 public:
  Rows(const TensorType& x, const Dimensions& over)
      : elements_(axes_over(x.shape)),
        rows_(x.shape, over, true),
        x_(field_of(add_operand(computation_, x))),
        length_(Expr::cast(x.type, count_over(x, over))) {
    check_float(x);
  }

  [[nodiscard]] const Field& x() const { return x_; }
  [[nodiscard]] const Expr& length() const { return length_; }

  Field operand(const TensorType& operand) { return field_of(add_operand(computation_, operand)); }
  Field per_element(Symbol name, const Field& value) {
    return field_of(computation_.add_map(name, elements_, value(elements_)));
  }
  Field per_row(Symbol name, const Field& value) {
    return field_of(computation_.add_map(name, rows_.result, value(rows_.result)));
  }
  Field fold(Symbol name, Op combine, const Field& value) {
    return field_of(add_fold(computation_, name, rows_.result, combine, rows_.over, value(rows_.point)));
  }

  Computation finish() { return std::move(computation_); }

 private:
  static Field field_of(Tensor tensor) {
    return [tensor = std::move(tensor)](const std::vector<Axis>& point) {
      return read_broadcast(tensor, point);
    };
  }

  Computation computation_;
  std::vector<Axis> elements_;
  ops::ReductionAxes rows_;
  Field x_;
  Expr length_;
};

Field minus(const Field& a, const Field& b) {
  return [a, b](const std::vector<Axis>& point) { return a(point) - b(point); };
}

Field applied(Op function, const Field& x) {
  return [function, x](const std::vector<Axis>& point) { return Expr::make(function, {x(point)}); };
}

Field centred(Rows& rows, const Normalization& how) {
  if (!how.centre) return rows.x();
  const Field total = rows.fold("total", Op::Add, rows.x());
  return minus(rows.x(), rows.per_row("mean", [&](const std::vector<Axis>& point) {
    return total(point) / rows.length();
  }));
}

/// From the centred values: the mean of squares less the square of the mean would cancel.
Field add_inverse_deviation(Rows& rows, const Field& deviation, double epsilon) {
  const Field squares = rows.fold("squares", Op::Add, [&](const std::vector<Axis>& point) {
    const Expr value = deviation(point);
    return value * value;
  });
  return rows.per_row("inverse", [&](const std::vector<Axis>& point) {
    const Expr sum = squares(point);
    return like(sum, 1) / Expr::make(Op::Sqrt, {sum / rows.length() + like(sum, epsilon)});
  });
}

}  // namespace

Computation softmax(const TensorType& x, const Dimensions& over) {
  Rows rows(x, over);
  const Field shifted = minus(rows.x(), rows.fold("largest", Op::Max, rows.x()));
  const Field weight = rows.per_element("weight", applied(Op::Exp, shifted));
  const Field total = rows.fold("total", Op::Add, weight);
  rows.per_element("y", [&](const std::vector<Axis>& point) { return weight(point) / total(point); });
  return rows.finish();
}

Computation log_softmax(const TensorType& x, const Dimensions& over) {
  Rows rows(x, over);
  const Field shifted = minus(rows.x(), rows.fold("largest", Op::Max, rows.x()));
  // The largest element adds 1 to the sum, which would swallow the others: it is counted apart.
  const Field others = rows.fold("others", Op::Add, [&](const std::vector<Axis>& point) {
    const Expr x = shifted(point);
    return select(equal(x, like(x, 0)), like(x, 0), Expr::make(Op::Exp, {x}));
  });
  const Field ties = rows.fold("ties", Op::Add, [&](const std::vector<Axis>& point) {
    const Expr x = shifted(point);
    return select(equal(x, like(x, 0)), like(x, 1), like(x, 0));
  });
  const Field logarithm = rows.per_row("logarithm", [&](const std::vector<Axis>& point) {
    const Expr count = ties(point);
    return log1p(others(point) + (count - like(count, 1)));
  });
  rows.per_element("y", minus(shifted, logarithm));
  return rows.finish();
}

Computation normalize(const TensorType& x, const TensorType& scale, const std::optional<TensorType>& bias,
                      const Normalization& how) {
  Rows rows(x, how.over);
  const auto parameter = [&](const TensorType& operand) {
    check_same_type(x, operand);
    check_broadcasts_to(operand.shape, x.shape);
    return rows.operand(operand);
  };
  const Field gain = parameter(scale);
  const Field offset = bias ? parameter(*bias) : Field();
  const Field deviation = centred(rows, how);
  const Field inverse = add_inverse_deviation(rows, deviation, how.epsilon);
  rows.per_element("y", [&](const std::vector<Axis>& point) {
    const Expr scaled = deviation(point) * inverse(point) * gain(point);
    return offset ? scaled + offset(point) : scaled;
  });
  return rows.finish();
}

Computation inverse_deviation(const TensorType& x, const Normalization& how) {
  Rows rows(x, how.over);
  add_inverse_deviation(rows, centred(rows, how), how.epsilon);
  return rows.finish();
}

}  // namespace lw::ops
