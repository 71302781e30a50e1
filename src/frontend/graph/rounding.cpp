#include "frontend/graph/rounding.h"

#include <algorithm>
#include <cmath>
#include <limits>

#include "support/base/weight_store.h"

namespace lw::graph {
namespace {

/// Activations and weights share the 31 bits of a sum. This leaves a deep layer's weights about 9.
constexpr int kMostInI16 = 4095;
/// With so many steps to spare, a new input may go well beyond the samples' range.
constexpr double kHeadroomInI16 = 1.4;
constexpr int kMostInI8 = 127;
constexpr int kMostInI7 = 64;
constexpr int kStepsInU8 = 255;
// The root mean square of rounding to these types, relative to the value.
constexpr double kErrorOfBF16 = 1.7e-3;
constexpr double kErrorOfF16 = 2.1e-4;
constexpr double kLargestF16 = 65504;
constexpr double kInfinity = std::numeric_limits<double>::infinity();
constexpr double kLeastStep = std::numeric_limits<float>::min();

}  // namespace

Grid grid_of(const LayerFormat& format, bool has_rows) {
  const double least = std::min(format.least, 0.0);
  const double most = std::max(format.most, 0.0);
  if (format.format == Format::I16) {
    // With a power of two, equal layers often stay one task.
    const double reach =
        has_rows ? 1 : std::exp2(std::ceil(std::log2(kHeadroomInI16 * std::max(-least, most))));
    return {DType::I16, -kMostInI16, kMostInI16, 0, std::max(reach / kMostInI16, kLeastStep)};
  }
  if (has_rows) return {DType::U8, 0, kStepsInU8, kMostInI8 + 1, 1.0 / kMostInI8};
  const double step = std::max((most - least) / kStepsInU8, kLeastStep);
  return {DType::U8, 0, kStepsInU8, static_cast<int>(std::lround(-least / step)), step};
}

void LayerWeights::for_each(const auto& visit) const {
  const int64_t count = elements_.size();
  for (int64_t position = 0; position < count;) {
    for (size_t channel = 0; channel < channels_.size(); ++channel) {
      for (const int64_t end = position + run_; position < end; ++position) visit(position, channel);
    }
  }
}

LayerWeights::LayerWeights(const Graph& graph, ValueId weights, const Layer& layer)
    : elements_(graph.elements(weights)), channel_shape_(elements_.shape()) {
  for (size_t d = 0; d < channel_shape_.size(); ++d) {
    if (d >= layer.end_channel) run_ *= channel_shape_[d];
    if (d < layer.first_channel || d >= layer.end_channel) channel_shape_[d] = 1;
  }
  channels_.resize(element_count(channel_shape_));
  const float* values = elements_.data<float>();
  for_each([&](int64_t position, size_t channel) {
    const float magnitude = std::abs(values[position]);
    Channel& own = channels_[channel];
    own.largest = std::max(own.largest, magnitude);
    own.magnitudes += magnitude;
    own.squares += double{magnitude} * magnitude;
  });
}

LayerWeights::~LayerWeights() { page_out(elements_); }

double LayerWeights::step_of(const Channel& channel, Format format) const {
  if (format != Format::I16)
    return std::max(double{channel.largest} / (format == Format::I7 ? kMostInI7 : kMostInI8), kLeastStep);
  // Rounding may add up to one step to each weight.
  const double room = (double{INT32_MAX} / kMostInI16) - static_cast<double>(depth());
  return room <= 0 ? kInfinity
                   : std::max({channel.magnitudes / room, double{channel.largest} / INT16_MAX, kLeastStep});
}

double LayerWeights::relative_error(Format format) const {
  constexpr double kVarianceOfRounding = 1.0 / 12;
  double squares = 0;
  double errors = 0;
  float largest = 0;
  for (const Channel& channel : channels_) {
    squares += channel.squares;
    errors += static_cast<double>(depth()) * kVarianceOfRounding * std::pow(step_of(channel, format), 2);
    largest = std::max(largest, channel.largest);
  }
  if (format == Format::F32) return 0;
  if (!std::isnormal(squares) || (format == Format::F16Weights && largest > kLargestF16)) return kInfinity;
  if (format == Format::BF16) return kErrorOfBF16;
  return format == Format::F16Weights ? kErrorOfF16 : std::sqrt(errors / squares);
}

LayerWeights::Rounded LayerWeights::rounded(Format format) const {
  Rounded result{Array(format == Format::I16 ? DType::I16 : DType::I8, elements_.shape()),
                 Array(DType::F32, channel_shape_)};
  float* steps = result.scales.data<float>();
  for (size_t channel = 0; channel < channels_.size(); ++channel)
    steps[channel] = static_cast<float>(step_of(channels_[channel], format));
  const float* values = elements_.data<float>();
  const auto fill = [&]<typename Integer>(Integer* integers) {
    for_each([&](int64_t position, size_t channel) {
      const float exact = values[position] / steps[channel];
      integers[position] = static_cast<Integer>(exact + std::copysign(0.5F, exact));
    });
  };
  format == Format::I16 ? fill(result.integers.data<std::int16_t>())
                        : fill(result.integers.data<std::int8_t>());
  result.integers = stored_weight(result.integers);
  return result;
}

}  // namespace lw::graph
