#include "tuner/measure/inputs.h"

#include <algorithm>
#include <cmath>
#include <map>
#include <set>
#include <span>

#include "compiler/ir/masks.h"
#include "compiler/ir/traverse.h"
#include "support/base/bfloat.h"

namespace lw::measure {
namespace {

/// Integers that are not indices stay below this, so that little overflows.
constexpr int64_t kSmallIntegers = 16;

/// A 64-bit linear congruential generator, whose high bits are good. Tensors of weights are too large for
/// a slower one.
class Uniform {
 public:
  /// In [0, 1).
  double operator()() {
    state_ = (state_ * 6364136223846793005U) + 1442695040888963407U;
    return static_cast<double>(static_cast<int64_t>(state_ >> 24U)) * 0x1p-40;
  }

 private:
  std::uint64_t state_ = 1;
};

/// For each tensor that feeds a checked index, directly or through other stages, the least such extent.
std::map<Symbol, int64_t> index_limits(const Computation& computation) {
  std::map<Symbol, int64_t> limits;
  const auto limit_loads = [&](const Expr& expr, int64_t extent) {
    for (const Expr& load : loads_in(expr)) {
      int64_t& limit = limits.try_emplace(load.name(), extent).first->second;
      limit = std::min(limit, extent);
    }
  };
  for (auto stage = computation.stages.rbegin(); stage != computation.stages.rend(); ++stage) {
    for (size_t output = 0; output < stage->outputs.size(); ++output) {
      const Expr& value = stage->values[output];
      if (const auto own = limits.find(stage->outputs[output]); own != limits.end())
        limit_loads(value, own->second);
      visit(value, [&](const Expr& node) {
        if (node.op() == Op::CheckIndex) limit_loads(node.arg(0), node.arg(1).as_integer().value_or(1));
      });
    }
  }
  return limits;
}

/// The tensors whose elements start ranges, as a sparse matrix's row pointers do.
std::set<Symbol> pointers_of(const Computation& computation) {
  std::set<Symbol> pointers;
  for (const Stage& stage : computation.stages) {
    for (const Limit& limit : is_sparse(stage) ? limits_of(stage) : std::vector<Limit>()) {
      for (const Expr& load : limit.is_upper ? std::vector<Expr>() : loads_in(limit.value))
        pointers.insert(load.name());
    }
  }
  return pointers;
}

void sort_integers(const Array& array) {
  std::vector<int64_t> values(array.size());
  for (size_t i = 0; i < values.size(); ++i)
    values[i] = Scalar::read(array.type(), array.data(), static_cast<int64_t>(i)).integer();
  std::ranges::sort(values);
  for (size_t i = 0; i < values.size(); ++i)
    Scalar::from_integer(array.type(), values[i]).write(array.data(), static_cast<int64_t>(i));
}

/// Whether the stage reads itself, or a later stage of its system.
bool is_fed_back(const Computation& computation, const Stage& stage) {
  return std::any_of(&stage, std::to_address(computation.stages.end()), [&](const Stage& later) {
    return std::ranges::any_of(later.outputs, [&](Symbol output) { return stage.reads(output); });
  });
}

/// Weights shrink with the length of the sums that they enter, as trained ones do. Otherwise a following
/// exponential would give infinities, or subnormal numbers, which are slow. Whatever a recurrence sums over
/// shrinks too, or its steps would magnify every rounding until two right schedules disagree.
double magnitude_of(const Computation& computation, const Tensor& tensor) {
  int64_t terms = 1;
  for (const Stage& stage : computation.stages) {
    const bool is_weight = tensor.role == Role::Constant || is_fed_back(computation, stage);
    if (is_weight && stage.reduction && stage.reads(tensor.name)) {
      terms = std::max(terms, element_count(extents_of(stage.reduction->axes)));
    }
  }
  return 1 / std::sqrt(static_cast<double>(terms));
}

template <typename Float>
void fill_floats(const Array& array, double low, double high, Uniform& uniform) {
  for (Float& element : std::span(array.data<Float>(), array.size())) {
    element = static_cast<Float>(low + ((high - low) * uniform()));
  }
}

void fill_integers(const Array& array, int64_t limit, Uniform& uniform) {
  const double count = std::min(static_cast<double>(limit), Scalar::highest(array.type()).real() + 1);
  for (int64_t offset = 0, size = array.size(); offset < size; ++offset) {
    Scalar::from_integer(array.type(), static_cast<int64_t>(count * uniform())).write(array.data(), offset);
  }
}

}  // namespace

std::vector<Array> generate_arguments(const Computation& computation, DataKind kind) {
  const std::map<Symbol, int64_t> limits = index_limits(computation);
  const std::set<Symbol> pointers = pointers_of(computation);
  Uniform uniform;
  std::vector<Array> arguments;
  for (const Tensor& tensor : computation.arguments()) {
    const Array& array = arguments.emplace_back(tensor.type, Shape{tensor.footprint()});
    const auto limit = limits.find(tensor.name);
    const bool feeds_index = limit != limits.end();
    if (tensor.role == Role::Output || (feeds_index && kind == DataKind::ZeroIndices)) continue;
    if (!is_float(tensor.type)) {
      fill_integers(array, feeds_index ? limit->second : kSmallIntegers, uniform);
      if (pointers.contains(tensor.name)) sort_integers(array);
      continue;
    }
    const double high = magnitude_of(computation, tensor);
    const double low = kind == DataKind::Positive ? high / 8 : -high;
    if (tensor.type == DType::F16) fill_floats<Half>(array, low, high, uniform);
    if (tensor.type == DType::BF16) fill_floats<BFloat>(array, low, high, uniform);
    if (tensor.type == DType::F32) fill_floats<float>(array, low, high, uniform);
    if (tensor.type == DType::F64) fill_floats<double>(array, low, high, uniform);
  }
  return arguments;
}

}  // namespace lw::measure
