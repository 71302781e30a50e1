#include "support/space/expression/object.h"

#include <algorithm>
#include <array>
#include <limits>

#include "support/base/error.h"

namespace lw::space {
namespace {

using std::int64_t;
using Type = Object::Type;

constexpr int64_t kMostItems = int64_t{1} << 21;
constexpr int64_t kMostSteps = int64_t{1} << 24;
constexpr int kMostListDepth = 100;

/// Python compares an int with a float exactly, and this type holds either.
long double exact(Object number) {
  static_assert(std::numeric_limits<long double>::digits >= 64);
  return number.is_integer() ? static_cast<long double>(number.integer) : number.real;
}

/// Unless `needs_order`, objects that have none are simply unordered.
std::partial_ordering compare(Object a, Object b, bool needs_order, Heap& heap, int depth) {
  if (a.is_number() && b.is_number()) return exact(a) <=> exact(b);
  if (a.type != b.type || (needs_order && a.type == Type::Range)) {
    if (needs_order) lw::fail("there is no order between {} and {}", a.type_name(), b.type_name());
    return std::partial_ordering::unordered;
  }
  if (a.type == Type::String) {
    heap.charge(static_cast<int64_t>(std::min(a.text->size(), b.text->size()) / 64));
    return *a.text <=> *b.text;
  }
  if (depth == kMostListDepth) lw::fail("lists nest deeper than the limit of {} levels", kMostListDepth);
  for (int64_t i = 0; i < std::min(a.sequence->size, b.sequence->size); ++i) {
    heap.charge(1);
    const auto [x, y] = std::pair((*a.sequence)[i], (*b.sequence)[i]);
    if (compare(x, y, false, heap, depth + 1) == 0) continue;
    return needs_order ? compare(x, y, true, heap, depth + 1) : std::partial_ordering::unordered;
  }
  return a.sequence->size <=> b.sequence->size;
}

}  // namespace

bool Object::is_nonempty() const {
  if (type == Type::Real) return real != 0;
  if (type == Type::String) return !text->empty();
  return is_sequence() && sequence->size > 0;
}

std::string_view Object::type_name() const {
  constexpr std::array<std::string_view, 8> kNames{"an int", "a bool",  "a float", "a string",
                                                   "a list", "a tuple", "a range", "a division by zero"};
  return kNames.at(static_cast<std::size_t>(type));
}

int64_t Object::as_integer() const {
  if (!is_integer()) lw::fail("expected an int but found {}", type_name());
  return integer;
}

double Object::as_real() const {
  if (!is_number()) lw::fail("expected a number but found {}", type_name());
  return is_integer() ? static_cast<double>(integer) : real;
}

const Sequence& Object::as_sequence() const {
  if (!is_sequence()) lw::fail("expected a list, a tuple or a range but found {}", type_name());
  return *sequence;
}

Value Object::as_value() const {
  switch (type) {
    case Type::Integer: return integer;
    case Type::Bool: return integer != 0;
    case Type::Real: return real;
    case Type::String: return *text;
    default: lw::fail("expected a number, a bool or a string but found {}", type_name());
  }
}

Object Sequence::operator[](int64_t position) const {
  if (!items.empty()) return items[position];
  return Object::of(static_cast<int64_t>(first + (static_cast<__int128>(position) * step)));
}

void Heap::check_length(int64_t length) {
  if (length > kMostItems) lw::fail("a list or string is longer than the limit of {} items", kMostItems);
}

void Heap::charge(int64_t steps) {
  steps_ += std::min(steps, kMostSteps + 1);
  if (steps_ > kMostSteps) lw::fail("evaluating takes more than the limit of {} steps", kMostSteps);
}

Object Heap::keep(std::string text) {
  check_length(std::ssize(text));
  charge(std::ssize(text) + 2);
  return {Type::String, {.text = &strings_.emplace_front(std::move(text))}};
}

Object Heap::keep(Type type, std::vector<Object> items) {
  check_length(std::ssize(items));
  const int64_t size = std::ssize(items);
  Object kept = keep(Sequence{.size = size, .items = std::move(items)});
  kept.type = type;
  return kept;
}

Object Heap::keep(Sequence range) {
  constexpr int64_t kOverhead = sizeof(Sequence) / sizeof(Object);
  charge(kOverhead + std::ssize(range.items));
  return {Type::Range, {.sequence = &sequences_.emplace_front(std::move(range))}};
}

std::vector<Object> Heap::items_of(Object sequence) {
  const Sequence& source = sequence.as_sequence();
  check_length(source.size);
  charge(source.size);
  std::vector<Object> items(source.size);
  for (int64_t i = 0; i < source.size; ++i) items[i] = source[i];
  return items;
}

bool equal(Object a, Object b, Heap& heap) { return compare(a, b, false, heap, 0) == 0; }

std::partial_ordering order(Object a, Object b, Heap& heap) { return compare(a, b, true, heap, 0); }

}  // namespace lw::space
