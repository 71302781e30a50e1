#include "session/engine/compare.h"

#include <algorithm>
#include <cmath>
#include <limits>

#include "support/base/error.h"

namespace lw::engine {

Array dense_copy(const Tensor& tensor, const void* first) {
  Array copy(tensor.type, tensor.shape);
  for (int64_t element = 0, count = copy.size(); element < count; ++element) {
    int64_t offset = 0;
    int64_t rest = element;
    for (size_t d = tensor.shape.size(); d-- > 0; rest /= tensor.shape[d]) {
      offset += rest % tensor.shape[d] * tensor.strides[d];
    }
    Scalar::read(tensor.type, first, offset).write(copy.data(), element);
  }
  return copy;
}

double largest_value(const Array& array) {
  double largest = 0;
  for (int64_t i = 0, count = array.size(); i < count; ++i) {
    const double magnitude = std::abs(Scalar::read(array.type(), array.data(), i).real());
    if (std::isfinite(magnitude)) largest = std::max(largest, magnitude);
  }
  return largest;
}

int64_t count_finite(const Array& array) {
  int64_t finite = 0;
  for (int64_t i = 0, count = array.size(); i < count; ++i) {
    if (std::isfinite(Scalar::read(array.type(), array.data(), i).real())) ++finite;
  }
  return finite;
}

double distance(Scalar a, Scalar b) {
  if (a.real() == b.real() || (std::isnan(a.real()) && std::isnan(b.real()))) return 0;
  const double gap = std::abs(a.real() - b.real());
  return std::isnan(gap) ? std::numeric_limits<double>::infinity() : gap;
}

double relative_error(const Array& actual, const Array& expected) {
  invariant(actual.type() == expected.type() && actual.size() == expected.size(),
            "unlike arrays are compared");
  double worst = 0;
  for (int64_t i = 0, count = actual.size(); i < count; ++i) {
    worst = std::max(worst, distance(Scalar::read(actual.type(), actual.data(), i),
                                     Scalar::read(expected.type(), expected.data(), i)));
  }
  return worst == 0 ? 0 : worst / largest_value(expected);
}

}  // namespace lw::engine
