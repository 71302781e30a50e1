#include <algorithm>
#include <cmath>
#include <cstring>
#include <numeric>
#include "frontend/onnx/node_reader.h"
#include "session/engine/flow/host_arrays.h"
#include "session/engine/flow/routine.h"

namespace lw::engine {
namespace {

/// 0, 1, 2, ...
Shape all_positions(int64_t count) {
  Shape positions(count);
  std::iota(positions.begin(), positions.end(), 0);
  return positions;
}

Shape nonzero_positions(const Array& array) {
  Shape positions;
  for (int64_t i = 0, count = array.size(); i < count; ++i) {
    if (array.type() == DType::Bool ? array.data<std::uint8_t>()[i] != 0 : element_of(array, i).real() != 0)
      positions.push_back(i);
  }
  return positions;
}

/// Input 0 and the dimension that the attribute `axis` names. Without one, the input is taken as a list.
std::pair<Array, size_t> along_axis(const RoutineCall& call) {
  const Array& x = call.tensor(0);
  if (const auto* axis = call.node.find_attribute<int64_t>("axis"))
    return {x, importer::dimension_of(*axis, x.shape().size())};
  return {reshaped(x, {x.size()}), 0};
}

std::vector<Value> non_zero(RoutineCall& call) {
  const Array& x = call.tensor(0);
  const Shape positions = nonzero_positions(x);
  const Shape strides = row_major_strides(x.shape());
  Shape indices;
  for (size_t d = 0; d < strides.size(); ++d) {
    for (const int64_t position : positions) indices.push_back(position / strides[d] % x.shape()[d]);
  }
  return {integer_array({std::ssize(strides), std::ssize(positions)}, indices)};
}

std::vector<Value> compress(RoutineCall& call) {
  const auto [x, dimension] = along_axis(call);
  Shape positions = nonzero_positions(call.tensor(1));
  std::erase_if(positions, [size = x.shape()[dimension]](int64_t position) { return position >= size; });
  return {take_slices(x, dimension, positions)};
}

std::vector<Value> unique(RoutineCall& call) {
  const auto [x, dimension] = along_axis(call);
  const std::vector<int64_t> keys = sort_keys(x);
  const int64_t count = x.shape()[dimension];
  const int64_t inner = row_major_strides(x.shape())[dimension];
  const auto is_before = [&, size = std::ssize(keys)](int64_t a, int64_t b) {
    for (int64_t row = 0; row < size; row += count * inner) {
      const auto slice = [&](int64_t position) {
        return std::span(keys).subspan(row + (position * inner), inner);
      };
      if (!std::ranges::equal(slice(a), slice(b)))
        return std::ranges::lexicographical_compare(slice(a), slice(b));
    }
    return false;
  };
  Shape sorted = all_positions(count);
  std::ranges::stable_sort(sorted, is_before);

  // Each slice is known by the first that equals it.
  Shape firsts;
  Shape first_of(count);
  for (const int64_t position : sorted) {
    if (firsts.empty() || is_before(firsts.back(), position)) firsts.push_back(position);
    first_of[position] = firsts.back();
  }
  if (call.node.attribute_or<int64_t>("sorted", 1) == 0) std::ranges::sort(firsts);
  Shape place_of(count);
  for (int64_t place = 0; place < std::ssize(firsts); ++place) place_of[firsts[place]] = place;
  Shape counts(firsts.size());
  for (int64_t& first : first_of) ++counts[first = place_of[first]];
  return {take_slices(x, dimension, firsts), integer_array({std::ssize(firsts)}, firsts),
          integer_array({count}, first_of), integer_array({std::ssize(counts)}, counts)};
}

std::vector<Value> top_k(RoutineCall& call) {
  const Array& x = call.tensor(0);
  const size_t dimension =
      importer::dimension_of(call.node.attribute_or<int64_t>("axis", -1), x.shape().size());
  const int64_t length = x.shape()[dimension];
  const int64_t count = call.node.opset >= 10 ? only_element(call.tensor(1), "k").cast(DType::I64).integer()
                                              : call.node.attribute_or<int64_t>("k", -1);
  if (count < 0 || count > length) fail("cannot take {} of {} elements", count, length);
  const bool largest = call.node.attribute_or<int64_t>("largest", 1) != 0;

  const std::vector<int64_t> keys = sort_keys(x);
  const int64_t inner = row_major_strides(x.shape())[dimension];
  const Array values(x.type(), ops::replaced(x.shape(), dimension, count));
  const Array positions(DType::I64, values.shape());
  std::vector<std::pair<int64_t, int64_t>> row(length);
  for (int64_t number = 0, rows = count == 0 ? 0 : values.size() / count; number < rows; ++number) {
    const auto offset = [&](int64_t size, int64_t position) {
      return (((number / inner * size) + position) * inner) + (number % inner);
    };
    for (int64_t i = 0; i < length; ++i)
      row[i] = {largest ? ~keys[offset(length, i)] : keys[offset(length, i)], i};
    std::ranges::nth_element(row, row.begin() + count);
    std::sort(row.begin(), row.begin() + count);
    for (int64_t rank = 0; rank < count; ++rank) {
      positions.data<int64_t>()[offset(count, rank)] = row[rank].second;
      element_of(x, offset(length, row[rank].second)).write(values.data(), offset(count, rank));
    }
  }
  return {values, positions};
}

struct Rectangle {
  Rectangle(std::span<const float, 4> numbers, bool is_centred) {
    for (const size_t d : {0, 1}) {
      const float half = numbers[d + 2] / 2;
      low.at(d) = is_centred ? numbers[d] - half : std::min(numbers[d], numbers[d + 2]);
      high.at(d) = is_centred ? numbers[d] + half : std::max(numbers[d], numbers[d + 2]);
    }
  }

  [[nodiscard]] float area() const { return (high[0] - low[0]) * (high[1] - low[1]); }

  /// Whether their intersection over their union exceeds a limit.
  [[nodiscard]] bool overlaps(const Rectangle& other, float limit) const {
    const auto side = [&](size_t d) {
      return std::min(high.at(d), other.high.at(d)) - std::max(low.at(d), other.low.at(d));
    };
    return side(0) > 0 && side(1) > 0 &&
           side(0) * side(1) / (area() + other.area() - (side(0) * side(1))) > limit;
  }

  std::array<float, 2> low{};
  std::array<float, 2> high{};
};

std::vector<Value> suppress_non_maxima(RoutineCall& call) {
  const Array& boxes = call.tensor(0);
  const Array& scores = call.tensor(1);
  const Shape& shape = scores.shape();
  if (boxes.type() != DType::F32 || scores.type() != DType::F32 || shape.size() != 3 ||
      boxes.shape() != Shape{shape[0], shape[2], 4})
    fail("boxes of {}{} do not fit scores of {}{}", name_of(boxes.type()), shape_text(boxes.shape()),
         name_of(scores.type()), shape_text(shape));
  const auto setting = [&](size_t position, double otherwise) {
    const Array* given = call.optional_tensor(position);
    return given == nullptr || given->size() == 0 ? otherwise : only_element(*given, "a limit").real();
  };
  const double most = setting(2, 0);
  const auto overlap = static_cast<float>(setting(3, 0));
  const double least_score = setting(4, NAN);
  const bool is_centred = call.node.attribute_or<int64_t>("center_point_box", 0) != 0;

  const std::vector<int64_t> keys = sort_keys(scores);
  Shape selected;
  for (int64_t row = 0; row < shape[0] * shape[1]; ++row) {
    Shape candidates = all_positions(shape[2]);
    std::erase_if(candidates, [&](int64_t box) {
      return !std::isnan(least_score) && !(element_of(scores, (row * shape[2]) + box).real() > least_score);
    });
    std::ranges::stable_sort(candidates, std::greater(),
                             [&](int64_t box) { return keys[(row * shape[2]) + box]; });
    std::vector<Rectangle> kept;
    for (const int64_t box : candidates) {
      if (static_cast<double>(kept.size()) >= most) break;
      std::array<float, 4> corners{};
      std::memcpy(corners.data(),
                  boxes.data<std::byte>() + (((row / shape[1] * shape[2]) + box) * sizeof(corners)),
                  sizeof(corners));
      const Rectangle next(corners, is_centred);
      if (std::ranges::any_of(kept, [&](const Rectangle& better) { return better.overlaps(next, overlap); }))
        continue;
      kept.push_back(next);
      selected.insert(selected.end(), {row / shape[1], row % shape[1], box});
    }
  }
  return {integer_array({std::ssize(selected) / 3, 3}, selected)};
}

template <int64_t kOtherwise>
int64_t stated_axis(const importer::FileNode& node) {
  return node.attribute_or("axis", kOtherwise);
}

}  // namespace

std::vector<Routine> selection_routines() {
  return {{"Compress", compress, stated_axis<0>},
          {"NonMaxSuppression", suppress_non_maxima, stated_axis<0>},
          {"NonZero", non_zero, stated_axis<1>},
          {"TopK", top_k, stated_axis<-1>},
          {"Unique", unique, stated_axis<0>}};
}

}  // namespace lw::engine
