#include <cmath>
#include <numbers>
#include "compiler/ir/simplify.h"
#include "frontend/onnx/node_reader.h"
#include "frontend/ops/fourier.h"
#include "frontend/ops/rearrange.h"

namespace lw::importer {
namespace {

/// A longer transform is cut into shorter ones, as Cooley and Tukey's algorithm does.
constexpr int64_t kLongestDirectTransform = 512;
/// A transform of prime length takes a matrix of its square.
constexpr int64_t kLargestPrimeLength = 4096;
constexpr int64_t kLongestTransform = 1 << 24;

/// The largest divisor that is at most the root.
int64_t middle_divisor(int64_t number) {
  auto divisor = static_cast<int64_t>(std::sqrt(number));
  while (number % divisor != 0) --divisor;
  return divisor;
}

/// The first `bins` of a signal of [..., points, parts], unscaled.
graph::ValueId transformed(NodeReader& node, graph::ValueId x, int64_t bins, ops::Transform way) {
  const ops::TensorType signal = node.type(x);
  const size_t along = signal.shape.size() - 2;
  const int64_t points = signal.shape[along];
  const int64_t parts = signal.shape.back();
  const auto shaped = [&](graph::ValueId value, const Shape& last) {
    return node.reshape(value, ops::joined(ops::part(signal.shape, 0, along), last));
  };
  const int64_t rows = points > kLongestDirectTransform ? middle_divisor(points) : 1;
  if (rows == 1) {
    if (points > kLargestPrimeLength)
      fail("the length has the prime factor {}, but the limit is {}", points, kLargestPrimeLength);
    return shaped(node.matmul(shaped(x, {points * parts}),
                              node.constant(ops::fourier_matrix(signal.type, points, parts, bins, way))),
                  {bins, 2});
  }

  const int64_t columns = points / rows;
  const auto turned = [&](graph::ValueId value) {
    return node.transpose(value, ops::joined(ops::dimensions(0, along), {along + 1, along, along + 2}));
  };
  x = transformed(node, turned(shaped(x, {rows, columns, parts})), rows, way);
  const graph::ValueId factors = node.constant(ops::twiddle_factors(signal.type, columns, rows, way));
  x = node.compute(ops::complex_product(node.type(x), node.type(factors)), {x, factors});
  return node.slice(shaped(turned(transformed(node, turned(x), columns, way)), {points, 2}), along, 0, bins);
}

void check_signal(const ops::TensorType& signal) {
  ops::check_float(signal);
  if (signal.shape.size() < 2 || (signal.sizes().back() != 1 && signal.sizes().back() != 2))
    fail("a signal of shape {} must end in a dimension of 1 or 2", shape_text(signal.shape));
}

int64_t checked_length(int64_t points) {
  if (points < 1 || points > kLongestTransform)
    fail("a transform has from 1 to {} points, not {}", kLongestTransform, points);
  return points;
}

int64_t integer_input(NodeReader& node, size_t position) {
  return node.scalar_input(position).cast(DType::I64).integer();
}

/// Cuts a signal short, or adds zeros to it.
graph::ValueId with_length(NodeReader& node, graph::ValueId x, int64_t points) {
  const size_t along = node.rank(x) - 2;
  const Expr size = node.sizes(x)[along];
  if (node.decide(size >= points)) return node.slice(x, along, 0, points);
  const graph::ValueId zero = node.filled({node.type(x).type, {}}, 0);
  const Sizes none(node.rank(x), 0);
  return node.compute(
      ops::pad(node.type(x), node.type(zero), none, ops::replaced(none, along, simplify(points - size))),
      {x, zero});
}

graph::ValueId import_dft(NodeReader& node) {
  check_signal(node.type(node.input(0)));
  const size_t rank = node.rank(node.input(0));
  int64_t axis = node.opset() >= 20 ? -2 : node.integer("axis", 1);
  if (node.opset() >= 20 && node.optional_input(2)) axis = integer_input(node, 2);
  if (dimension_of(axis, rank) == rank - 1) fail("the last axis holds the parts of a complex number");
  ops::Dimensions order = ops::dimensions(0, rank);
  std::swap(order[dimension_of(axis, rank)], order[rank - 2]);
  graph::ValueId x = node.transpose(node.input(0), order);

  const bool is_inverse = node.flag("inverse");
  const bool is_onesided = node.flag("onesided");
  const bool gives_real = is_inverse && is_onesided;
  const std::optional<int64_t> size = node.sizes(x)[rank - 2].as_integer();
  if (!size && !node.optional_input(1)) fail("the length of a transform must be fixed");
  const int64_t points = checked_length(node.optional_input(1) ? integer_input(node, 1)
                                                               : (gives_real ? 2 * (*size - 1) : *size));
  x = gives_real ? node.compute(ops::whole_spectrum(node.type(x), points), {x})
                 : with_length(node, x, points);
  x = transformed(node, x, is_onesided && !is_inverse ? (points / 2) + 1 : points,
                  is_inverse ? ops::Transform::Inverse : ops::Transform::Forward);
  if (gives_real) x = node.slice(x, rank - 1, 0, 1);
  if (is_inverse)
    x = node.map(x, [&](const Expr& e) { return e / ops::like(e, static_cast<double>(points)); });
  return node.transpose(x, order);
}

graph::ValueId import_stft(NodeReader& node) {
  graph::ValueId x = node.input(0);
  // PyTorch's exporter leaves out the last dimension of a real signal.
  if (node.rank(x) == 2) x = node.reshape(x, ops::joined(node.shape(x), {1}));
  check_signal(node.type(x));
  const std::optional<graph::ValueId> window = node.optional_input(2);
  if (window) node.require_fixed(*window);
  if (node.rank(x) != 3 || (!window && !node.optional_input(3)))
    fail("it needs a signal of 3 dimensions, and a window or a frame length");
  const int64_t length =
      checked_length(node.optional_input(3) ? integer_input(node, 3) : element_count(node.shape(*window)));
  const int64_t step = integer_input(node, 1);
  if (step < 1 || step > kMaxElements || !node.decide(node.sizes(x)[1] >= length))
    fail("frames of {} in steps of {} do not fit {} samples", length, step,
         node.in_example(node.sizes(x)[1]));
  x = node.compute(ops::cut_frames(node.type(x), length, step), {x}, graph::Preference::RowMajor);
  if (window) x = node.binary(Op::Mul, x, node.reshape(*window, {length, 1}));
  return transformed(node, x, node.flag("onesided", true) ? (length / 2) + 1 : length,
                     ops::Transform::Forward);
}

/// A sum of cosines with alternating signs.
graph::ValueId cosine_window(NodeReader& node, const std::vector<double>& coefficients) {
  const Expr size = node.size_input(0);
  const DType type = element_type(node.integer("output_datatype", 1));
  const Expr period = Expr::cast(DType::F64, node.flag("periodic", true) ? size : size - 1);
  const graph::ValueId window = node.map(node.count_up(size), [&](const Expr& index) {
    Expr sum = ops::like(period, coefficients.front());
    for (size_t k = 1; k < coefficients.size(); ++k) {
      const Expr angle = Expr::cast(DType::F64, index * k) * ops::like(period, 2 * std::numbers::pi) / period;
      sum = sum +
            ops::like(period, k % 2 == 1 ? -coefficients[k] : coefficients[k]) * Expr::make(Op::Cos, {angle});
    }
    return sum;
  });
  return node.cast(window, type);
}

graph::ValueId import_hamming_window(NodeReader& node) {
  if (node.opset() < 29) return cosine_window(node, {25.0 / 46, 21.0 / 46});
  return cosine_window(node, {node.real("alpha", 0.54F), node.real("beta", 0.46F)});
}

/// Triangles whose corners are evenly spaced in mels, and then rounded down to bins.
graph::ValueId import_mel_weights(NodeReader& node) {
  const int64_t bands = integer_input(node, 0);
  const int64_t length = checked_length(integer_input(node, 1));
  const double rate = node.scalar_input(2).real();
  const auto mels = [&](size_t position) {
    return 2595 * std::log10(1 + (node.scalar_input(position).real() / 700));
  };
  const double lowest = mels(3);
  const double step = (mels(4) - lowest) / (static_cast<double>(bands) + 2);
  const graph::ValueId weights = node.elementwise(
      {node.count_up((length / 2) + 1, 0, 2), node.count_up(bands)}, [&](const Elements& index) {
        const auto real = [](double value) { return constant(DType::F64, value); };
        const auto corner = [&](int64_t offset) {
          const Expr pitch = Expr::cast(DType::F64, index[1] + offset) * real(step) + real(lowest);
          const Expr hertz = (Expr::make(Op::Pow, {real(10), pitch / real(2595)}) - real(1)) * real(700);
          return Expr::make(Op::Floor, {hertz * real(static_cast<double>(length + 1)) / real(rate)});
        };
        const Expr bin = Expr::cast(DType::F64, index[0]);
        const Expr foot = select(bin < corner(1), corner(0), corner(2));
        return select(
            equal(bin, corner(1)), real(1),
            maximum(select(equal(foot, corner(1)), real(0), (bin - foot) / (corner(1) - foot)), real(0)));
      });
  return node.cast(weights, element_type(node.integer("output_datatype", 1)));
}

}  // namespace

std::vector<Operator> signal_operators() {
  return {
      {"BlackmanWindow", 17, [](NodeReader& node) { return cosine_window(node, {0.42, 0.5, 0.08}); }, {0}},
      {"DFT", 17, import_dft, {1, 2}},
      {"HammingWindow", 17, import_hamming_window, {0}},
      {"HannWindow", 17, [](NodeReader& node) { return cosine_window(node, {0.5, 0.5}); }, {0}},
      {"MelWeightMatrix", 17, import_mel_weights, {0, 1, 2, 3, 4}},
      {"STFT", 17, import_stft, {1, 3}},
  };
}

}  // namespace lw::importer
