#include "session/model/variation.h"
#include <algorithm>
#include <bit>
#include <map>
#include <ranges>
#include <utility>
#include "compiler/ir/ranges.h"
#include "compiler/ir/typical_sizes.h"
#include "frontend/graph/whole_numbers.h"
#include "support/base/error.h"

namespace lw::model {
namespace {

using Certainty = ShapeRange::Certainty;

/// An input's first dimension is mostly a batch, and any other a length or a side of an image.
constexpr int64_t kLeastRoomOfFirst = 256;
constexpr int64_t kLeastRoom = 2048;
/// For a number that comes from data.
constexpr int64_t kLeastRoomOfData = 4096;
constexpr int64_t kRoomForEach = 4;
/// Rows that lie a power of two apart would compete for a few sets of a cache.
constexpr int64_t kOddMargin = 32;
/// The rooms of an input's dimensions multiply. This leaves the tensors that are made from it room to grow.
constexpr double kMostRoomOfInput = 0x1p34;
/// Code that is scheduled for fewer might have no vectors.
constexpr int64_t kLeastTypicalLength = 16;

int64_t power_of_two_from(int64_t number) {
  return static_cast<int64_t>(std::bit_ceil(static_cast<std::uint64_t>(std::max<int64_t>(number, 1))));
}

/// One of 1, 2, 3, 4, 6, 8, 12, ..., so that similar sizes share their entries in the code cache.
int64_t rounded_up(int64_t number) {
  const int64_t power = power_of_two_from(number);
  return power / 4 * 3 >= number && power >= 4 ? power / 4 * 3 : power;
}

/// One number of a key.
struct Number {
  size_t input;
  /// Nothing for an element.
  std::optional<size_t> dimension;
  std::optional<Variation> variation;
  /// In each key, the latest first.
  Shape values;
  ShapeRange::Opening opening{};
  bool is_side_of_image = false;

  [[nodiscard]] bool has_changed() const { return std::ranges::min(values) != std::ranges::max(values); }
  /// Whether it is a length that has been larger, and that nobody has declared.
  [[nodiscard]] bool has_shrunk_to_one() const {
    return dimension.value_or(0) > 0 && values.front() == 1 && std::ranges::max(values) > 1 &&
           (!variation || variation->certainty == Certainty::MayChange);
  }
};

std::optional<Variation> entry_of(const std::vector<std::optional<Variation>>& list, size_t position,
                                  const std::optional<Variation>& otherwise) {
  return position < list.size() && list[position] ? list[position] : otherwise;
}

std::vector<Number> numbers_of(const ShapeKey& key, std::span<const ShapeKey> earlier,
                               const CallVariations& variations) {
  const Variations none;
  const auto of_input = [&](size_t input) -> const Variations& {
    return input < variations.inputs.size() && variations.inputs[input] != nullptr ? *variations.inputs[input]
                                                                                   : none;
  };
  const std::vector<Shape> shapes = key.shapes();
  std::vector<Number> numbers;
  for (size_t input = 0; input < shapes.size(); ++input) {
    for (size_t d = 0; d < shapes[input].size(); ++d)
      numbers.push_back({input, d, entry_of(of_input(input).sizes, d, of_input(input).any_size)});
  }
  for (const size_t input : variations.deciding) {
    for (int64_t i = 0; i < element_count(shapes[input]); ++i)
      numbers.push_back(
          {input, std::nullopt, entry_of(of_input(input).elements, i, of_input(input).any_element)});
  }
  for (size_t position = 0; position < numbers.size(); ++position) {
    numbers[position].values = {key.numbers[position]};
    for (const ShapeKey& other : earlier) {
      if (other.is_like(key)) numbers[position].values.push_back(other.numbers[position]);
    }
  }
  return numbers;
}

/// A model that leaves both sides of an image open will most likely get many sizes. It has many distinct
/// kernels too, so code for its first shape alone would be a long wait for nothing.
void mark_sides_of_image(std::span<Number> sizes) {
  const auto is_free = [](const Number& size) {
    return size.variation && size.variation->certainty == Certainty::MayChange;
  };
  if (sizes.size() < 4 || std::ranges::count_if(sizes.subspan(1), is_free) < 2) return;
  for (Number& size : sizes.subspan(1)) size.is_side_of_image = is_free(size);
}

std::optional<ShapeRange::Opening> opening_for(const Number& number, bool opens_all, Room room) {
  const Variation variation = number.variation.value_or(Variation{.certainty = Certainty::MayChange});
  const Certainty certainty =
      std::max(variation.certainty,
               number.has_changed() || number.is_side_of_image ? Certainty::Changes : Certainty::MayChange);
  if (certainty == Certainty::MayChange && !(number.variation && opens_all && room == Room::Ample))
    return std::nullopt;
  const auto [least, most] = std::ranges::minmax(number.values);
  if (const std::optional<loopwright::SizeRange>& known = variation.range;
      known && known->least <= number.values.front() && number.values.front() <= known->most)
    return {{number.dimension ? std::max<int64_t>(known->least, 0) : known->least, known->most,
             known->typical, certainty, variation.name}};

  // A negative element mostly has a meaning of its own, as in a Reshape.
  if (least < -kLargestOpenNumber || most > kLargestOpenNumber || (least < 0 && !number.has_changed()))
    return std::nullopt;
  const int64_t largest = std::max(most, -least);
  const bool is_first = number.dimension == 0;
  int64_t limit = 2 * power_of_two_from(largest);
  if (room == Room::Ample) {
    const int64_t usual = !number.dimension || variation.certainty == Certainty::Changes
                              ? kLeastRoomOfData
                              : (is_first ? kLeastRoomOfFirst : kLeastRoom);
    limit = std::max(usual, kRoomForEach * power_of_two_from(largest));
  }
  const bool may_be_empty = !number.dimension || least == 0 || variation.certainty == Certainty::Changes;
  const int64_t typical =
      std::max(rounded_up(largest), is_first || certainty == Certainty::MayChange ? 1 : kLeastTypicalLength);
  return {{least < 0 ? -limit : (may_be_empty ? 0 : 1), limit + (is_first ? 0 : kOddMargin), typical,
           std::min(certainty, Certainty::Changes), variation.name}};
}

/// Halves the guessed rooms that have most to spare, until the input is small enough.
void limit_room(std::span<Number> sizes) {
  const auto room_of = [](const Number& size) {
    return static_cast<double>(std::max({size.opening.most, size.values.front(), int64_t{1}}));
  };
  const auto spare = [&](const Number& size) {
    return size.variation && size.variation->range
               ? 1
               : room_of(size) / static_cast<double>(std::max<int64_t>(std::ranges::max(size.values), 1));
  };
  while (!sizes.empty()) {
    double room = 1;
    for (const Number& size : sizes) room *= room_of(size);
    Number& roomiest = *std::ranges::max_element(sizes, {}, spare);
    if (room <= kMostRoomOfInput || spare(roomiest) < 3) return;
    roomiest.opening.most /= 2;
  }
}

enum class Ones : std::uint8_t { Open, Kept };

ShapeRange guessed(const ShapeKey& key, std::span<const ShapeKey> earlier, const CallVariations& variations,
                   Room room, Ones ones) {
  std::vector<Number> numbers = numbers_of(key, earlier, variations);
  std::vector<std::span<Number>> sizes_by_input;
  for (auto first = numbers.begin(); const int64_t rank : key.ranks)
    sizes_by_input.emplace_back(std::exchange(first, first + rank), rank);
  if (room == Room::Ample) std::ranges::for_each(sizes_by_input, mark_sides_of_image);
  const bool opens_all = std::ranges::any_of(numbers, &Number::is_side_of_image) ||
                         std::ranges::any_of(earlier, [&](const ShapeKey& other) { return other != key; });
  for (Number& number : numbers) {
    // An input whose elements are in the key has as many in every call that the range serves.
    if (number.dimension && std::ranges::count(variations.deciding, number.input) > 0) continue;
    if (ones == Ones::Kept && number.has_shrunk_to_one()) continue;
    number.opening = opening_for(number, opens_all, room).value_or(ShapeRange::Opening{});
  }
  std::ranges::for_each(sizes_by_input, limit_room);

  // Exporters give one name to dimensions that differ, as the sides of an image do.
  std::map<std::pair<std::string, Shape>, size_t> groups_by_name;
  std::vector<std::vector<size_t>> groups;
  for (size_t position = 0; position < numbers.size(); ++position) {
    const Number& number = numbers[position];
    if (number.opening.least == number.opening.most) continue;
    const size_t group =
        number.opening.name.empty()
            ? groups.size()
            : groups_by_name.try_emplace({number.opening.name, number.values}, groups.size()).first->second;
    const bool is_of_same_input = group < groups.size() &&
                                  numbers[groups[group].back()].input == number.input &&
                                  number.opening.certainty != Certainty::Declared;
    (group == groups.size() || is_of_same_input ? groups.emplace_back() : groups[group]).push_back(position);
  }
  ShapeRange range(key);
  for (const std::vector<size_t>& group : groups) range.open(group, numbers[group.front()].opening);
  return range;
}

}  // namespace

ShapeRange guess_range(const ShapeKey& key, std::span<const ShapeKey> earlier,
                       const CallVariations& variations, Room room) {
  return guessed(key, earlier, variations, room, Ones::Open);
}

std::optional<ShapeRange> guess_range_of_steps(const ShapeKey& key, std::span<const ShapeKey> earlier,
                                               const CallVariations& variations, Room room) {
  const std::vector<Number> numbers = numbers_of(key, earlier, variations);
  const auto has_grown = [](const Number& number) {
    return number.values.front() > std::ranges::min(number.values);
  };
  if (std::ranges::none_of(numbers, &Number::has_shrunk_to_one) || std::ranges::none_of(numbers, has_grown))
    return std::nullopt;
  return guessed(key, earlier, variations, room, Ones::Kept);
}

std::vector<std::optional<Variation>> variations_of(const std::vector<Expr>& formulas,
                                                    std::string_view source) {
  std::vector<std::optional<Variation>> variations(formulas.size());
  for (size_t i = 0; i < formulas.size(); ++i) {
    const std::optional<Expr> number =
        is_open(formulas[i]) ? graph::as_whole_number(formulas[i]) : std::nullopt;
    if (!number) continue;
    variations[i] = {fmt::format("{} {}", source, number->hash())};
    if (const auto [least, most] = Ranges().of(*number);
        least >= -kLargestOpenNumber && most <= kLargestOpenNumber)
      variations[i]->range = {least, most, typical_of(*number).value().integer()};
  }
  return variations;
}

}  // namespace lw::model
