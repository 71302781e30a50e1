#include "tuner/measure/answer.h"

#include <algorithm>
#include <cmath>
#include <cstring>
#include <numeric>
#include <random>

#include "compiler/ir/interpreter.h"
#include "compiler/ir/traverse.h"
#include "support/base/bfloat.h"
#include "tuner/measure/effort.h"

namespace lw::measure {
namespace {

constexpr double kTolerance = 1e-4;

// The interpreter takes roughly a second for a few million points.
constexpr double kSpotCheckPoints = 1e5;
constexpr double kMostPointsPerElement = 4e6;
constexpr double kMostSpotChecks = 8;

/// The least difference in a sum can round to the neighbouring 16-bit float.
double tolerance_of(DType type) {
  constexpr double kTwoStepsOfF16 = 2e-3;
  constexpr double kTwoStepsOfBF16 = 1.6e-2;
  if (type == DType::F16) return kTwoStepsOfF16;
  return type == DType::BF16 ? kTwoStepsOfBF16 : kTolerance;
}

bool is_close(double actual, double expected, double tolerance) {
  return std::abs(actual - expected) <= tolerance || actual == expected ||
         (std::isnan(actual) && std::isnan(expected));
}

bool is_close(Scalar actual, Scalar expected, double tolerance) {
  return is_float(actual.type()) || tolerance > 0 ? is_close(actual.real(), expected.real(), tolerance)
                                                  : actual == expected;
}

/// Whether an output is a quantised float, in which the least difference can round to the next step.
bool is_quantised(const Computation& computation, const Tensor& output) {
  if (!is_integer(output.type) || size_of(output.type) > 2) return false;
  const Stage* stage = computation.producer(output.name);
  const auto rounds = [](const Expr& value) { return contains(value, Op::Round); };
  // The stage that rounds may be followed by others that only move its results.
  while (stage != nullptr && !stage->is_recurrence() && stage->values.front().is_load())
    stage = computation.producer(stage->values.front().name());
  return stage != nullptr && std::ranges::any_of(stage->values, rounds);
}

template <typename Float>
double largest_finite(const Array& array, int64_t& non_finite) {
  Float untouched{};
  poison(&untouched, sizeof untouched);
  double largest = 0;
  for (const double value : std::span(array.data<Float>(), array.size())) {
    if (!std::isfinite(value)) {
      ++non_finite;
    } else if (value != untouched) {
      largest = std::max(largest, std::abs(value));
    }
  }
  return largest;
}

/// Whether all differences are within the tolerance, which is not so of equal infinities or NaNs.
/// It has no branch, so that it runs in vectors.
template <typename Float>
bool all_near(const Array& actual, const Array& expected, double tolerance) {
  const Float* left = actual.data<Float>();
  const Float* right = expected.data<Float>();
  const auto limit = static_cast<Float>(tolerance);
  int far = 0;
  for (int64_t i = 0, size = actual.size(); i < size; ++i)
    far |= std::abs(left[i] - right[i]) <= limit ? 0 : 1;
  return far == 0;
}

/// The size if there is none.
template <typename Element>
int64_t first_mismatch(const Array& actual, const Array& expected, double tolerance) {
  const std::span elements(actual.data<Element>(), actual.bytes() / sizeof(Element));
  const auto differing = std::mismatch(elements.begin(), elements.end(), expected.data<Element>(),
                                       [&](Element a, Element b) { return is_close(a, b, tolerance); });
  return (differing.first - elements.begin()) * int64_t{sizeof(Element)} / size_of(actual.type());
}

int64_t mismatch_offset(const Array& actual, const Array& expected, double tolerance) {
  if (std::memcmp(actual.data(), expected.data(), actual.bytes()) == 0) return actual.size();
  if (actual.type() == DType::F32 && all_near<float>(actual, expected, tolerance)) return actual.size();
  if (actual.type() == DType::F32) return first_mismatch<float>(actual, expected, tolerance);
  if (actual.type() == DType::F64) return first_mismatch<double>(actual, expected, tolerance);
  if (actual.type() == DType::F16) return first_mismatch<Half>(actual, expected, tolerance);
  if (actual.type() == DType::BF16) return first_mismatch<BFloat>(actual, expected, tolerance);
  if (tolerance == 0) return first_mismatch<std::uint8_t>(actual, expected, 0);
  if (actual.type() == DType::I8) return first_mismatch<std::int8_t>(actual, expected, tolerance);
  if (actual.type() == DType::I16) return first_mismatch<std::int16_t>(actual, expected, tolerance);
  if (actual.type() == DType::U16) return first_mismatch<std::uint16_t>(actual, expected, tolerance);
  return first_mismatch<std::uint8_t>(actual, expected, tolerance);
}

/// Few values lie near the middle between two steps, whereas a wrong way of rounding changes half of them.
bool differ_in_many(const Array& actual, const Array& expected) {
  constexpr int64_t kFew = 8;
  const std::span bytes(actual.data<std::uint8_t>(), actual.bytes());
  const int64_t differing = std::transform_reduce(bytes.begin(), bytes.end(), expected.data<std::uint8_t>(),
                                                  int64_t{0}, std::plus(), std::not_equal_to());
  return differing > kFew + (actual.size() / 4);
}

std::string describe(Symbol tensor, int64_t offset, Scalar actual, Scalar expected) {
  return fmt::format("element {} of {} is {:.8g}, not {:.8g}", offset, tensor, actual.real(),
                     expected.real());
}

}  // namespace

void poison(void* memory, size_t bytes) { std::memset(memory, std::to_integer<int>(kPoisonByte), bytes); }

Answer::Answer(const Computation& computation, std::span<const Array> arguments) {
  const std::vector<Tensor> tensors = computation.arguments();
  for (size_t argument = 0; argument < tensors.size(); ++argument) {
    if (tensors[argument].role != Role::Output) continue;
    const Array copy = copy_of(arguments[argument]);
    double largest = 0;
    if (copy.type() == DType::F32) largest = largest_finite<float>(copy, non_finite_);
    if (copy.type() == DType::F64) largest = largest_finite<double>(copy, non_finite_);
    if (copy.type() == DType::F16) largest = largest_finite<Half>(copy, non_finite_);
    if (copy.type() == DType::BF16) largest = largest_finite<BFloat>(copy, non_finite_);
    outputs_.push_back(
        {tensors[argument], argument, copy,
         is_quantised(computation, tensors[argument]) ? 1 : tolerance_of(copy.type()) * largest});
  }
}

std::optional<std::string> Answer::first_difference(std::span<const Array> arguments) const {
  for (const Output& output : outputs_) {
    const Array& actual = arguments[output.argument];
    const int64_t offset = mismatch_offset(actual, output.values, output.tolerance);
    if (offset == actual.size() && !is_float(actual.type()) && output.tolerance > 0 &&
        differ_in_many(actual, output.values))
      return fmt::format("too many elements of {} are rounded the other way", output.tensor.name);
    if (offset == actual.size()) continue;
    return describe(output.tensor.name, offset, Scalar::read(actual.type(), actual.data(), offset),
                    Scalar::read(actual.type(), output.values.data(), offset));
  }
  return std::nullopt;
}

std::optional<std::string> Answer::spot_check(const Computation& computation,
                                              std::span<const Array> arguments) const {
  std::vector<void*> pointers;
  for (const Array& argument : arguments) pointers.push_back(argument.data());
  std::mt19937_64 random(arguments.size());
  for (const auto& [tensor, argument, values, tolerance] : outputs_) {
    const double points = points_behind_element(computation, tensor.name);
    if (values.size() == 0 || points > kMostPointsPerElement) continue;
    const auto samples = static_cast<int>(std::clamp(kSpotCheckPoints / points, 1.0, kMostSpotChecks));
    for (int sample = 0; sample < samples; ++sample) {
      Shape index;
      int64_t offset = 0;
      for (size_t d = 0; d < tensor.shape.size(); ++d) {
        // The last element first: borders are where mistakes are.
        index.push_back(sample == 0 ? tensor.shape[d] - 1 : static_cast<int64_t>(random() % tensor.shape[d]));
        offset += index[d] * tensor.strides[d];
      }
      const Scalar actual = Scalar::read(tensor.type, values.data(), offset);
      const Scalar expected = interpret_element(computation, pointers, tensor.name, index);
      if (!is_close(actual, expected, tolerance)) return describe(tensor.name, offset, actual, expected);
    }
  }
  return std::nullopt;
}

}  // namespace lw::measure
