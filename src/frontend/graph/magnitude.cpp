#include "frontend/graph/magnitude.h"

#include <algorithm>
#include <cmath>

#include "compiler/ir/scalar.h"
#include "support/base/weight_store.h"

namespace lw::graph {

double largest_magnitude(const Array& array) {
  const PageOutAfter scan(array);
  const int64_t size = array.size();
  const auto largest_of = [&](const auto& element_at) {
    double largest = 0;
    for (int64_t i = 0; i < size; ++i) {
      const double magnitude = std::abs(element_at(i));
      if (!(magnitude <= largest)) largest = std::isnan(magnitude) ? HUGE_VAL : magnitude;
    }
    return largest;
  };
  // A network's weights are too many to read through Scalar.
  if (array.type() == DType::F32)
    return largest_of([floats = array.data<float>()](int64_t i) { return floats[i]; });
  return largest_of([&](int64_t i) { return Scalar::read(array.type(), array.data(), i).real(); });
}

}  // namespace lw::graph
