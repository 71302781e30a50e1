#include "support/space/expression/functions.h"

#include <algorithm>
#include <array>
#include <bit>
#include <charconv>
#include <cmath>
#include <limits>
#include <numeric>

#include "support/base/error.h"
#include "support/space/expression/operators.h"

namespace lw::space {
namespace {

using std::int64_t;
using Arguments = std::span<const Object>;
using Kind = Expression::Kind;
using Type = Object::Type;

/// `min` for Less, `max` for Greater. The first of equals wins.
template <Kind kBeats>
Object extreme(Arguments arguments, Heap& heap) {
  const std::vector<Object> listed =
      arguments.size() == 1 ? heap.items_of(arguments[0]) : std::vector<Object>();
  const Arguments items = arguments.size() == 1 ? listed : arguments;
  if (items.empty()) lw::fail("an empty list has no min() or max()");
  Object best = items[0];
  for (const Object item : items.subspan(1)) {
    if (binary(kBeats, item, best, heap).is_true()) best = item;
  }
  return best;
}

/// `sum` for Add, `prod` for Multiply.
template <Kind kOperator>
Object fold(Arguments arguments, Heap& heap) {
  Object total = arguments.size() > 1 ? arguments[1] : Object::of(int64_t{kOperator == Kind::Add ? 0 : 1});
  for (const Object item : heap.items_of(arguments[0])) total = binary(kOperator, total, item, heap);
  return total;
}

template <double (*kRound)(double)>
Object whole(Arguments arguments, Heap& /*heap*/) {
  if (arguments[0].is_integer()) return Object::of(arguments[0].integer);
  const double rounded = kRound(arguments[0].as_real());
  if (std::isnan(rounded) || rounded < -0x1p63 || rounded >= 0x1p63) fail_overflow();
  return Object::of(static_cast<int64_t>(rounded));
}

Object rounded(Arguments arguments, Heap& heap) {
  if (arguments.size() == 1) return whole<std::nearbyint>(arguments, heap);
  const int64_t digits = arguments[1].as_integer();
  if (digits < 0) lw::fail("round() takes no negative number of digits");
  if (arguments[0].is_integer()) return Object::of(arguments[0].integer);
  // Through decimals, since scaling by a power of ten rounds too.
  double real = arguments[0].as_real();
  std::array<char, 700> text{};
  const auto kept = static_cast<int>(std::min<int64_t>(digits, 340));
  const char* end = std::to_chars(text.begin(), text.end(), real, std::chars_format::fixed, kept).ptr;
  heap.charge(end - text.data());
  std::from_chars(text.data(), end, real);
  return Object::of(real);
}

Object absolute(Arguments arguments, Heap& /*heap*/) {
  const Object number = arguments[0];
  if (!number.is_integer()) return Object::of(std::abs(number.as_real()));
  return unary(number.integer < 0 ? Kind::Negate : Kind::Positive, number);
}

Object to_real(Arguments arguments, Heap& /*heap*/) { return Object::of(arguments[0].as_real()); }

Object power(Arguments arguments, Heap& heap) {
  return binary(Kind::Power, arguments[0], arguments[1], heap);
}

Object binary_logarithm(Arguments arguments, Heap& /*heap*/) {
  const double real = arguments[0].as_real();
  if (real <= 0) lw::fail("log2({}) is not defined", real);
  return Object::of(std::log2(real));
}

Object square_root(Arguments arguments, Heap& /*heap*/) {
  const double real = arguments[0].as_real();
  if (real < 0) lw::fail("sqrt({}) is not defined", real);
  return Object::of(std::sqrt(real));
}

Object common_divisor(Arguments arguments, Heap& /*heap*/) {
  int64_t divisor = 0;
  for (const Object argument : arguments) {
    if (argument.as_integer() == std::numeric_limits<int64_t>::min()) fail_overflow();
    divisor = std::gcd(divisor, argument.integer);
  }
  return Object::of(divisor);
}

Object length(Arguments arguments, Heap& heap) {
  if (arguments[0].type != Type::String) return Object::of(arguments[0].as_sequence().size);
  heap.charge(std::ssize(*arguments[0].text));
  const auto starts_character = [](unsigned char byte) { return std::countl_one(byte) != 1; };
  return Object::of(int64_t{std::ranges::count_if(*arguments[0].text, starts_character)});
}

Object list(Arguments arguments, Heap& heap) { return heap.keep(Type::List, heap.items_of(arguments[0])); }

Object sorted(Arguments arguments, Heap& heap) {
  std::vector<Object> items = heap.items_of(arguments[0]);
  heap.charge(std::ssize(items) * static_cast<int64_t>(std::bit_width(items.size())) / 2);
  std::ranges::stable_sort(items, [&](Object a, Object b) { return order(a, b, heap) < 0; });
  return heap.keep(Type::List, std::move(items));
}

Object range(Arguments arguments, Heap& heap) {
  const int64_t first = arguments.size() > 1 ? arguments[0].as_integer() : 0;
  const int64_t stop = arguments[arguments.size() > 1 ? 1 : 0].as_integer();
  const int64_t step = arguments.size() > 2 ? arguments[2].as_integer() : 1;
  if (step == 0) lw::fail("the step of a range() cannot be 0");
  const __int128 size = std::max<__int128>((__int128{stop} - first + step - (step > 0 ? 1 : -1)) / step, 0);
  if (size > std::numeric_limits<int64_t>::max()) fail_overflow();
  return heap.keep(Sequence{static_cast<int64_t>(size), first, step});
}

constexpr std::size_t kAny = std::numeric_limits<std::size_t>::max();
constexpr std::array<Function, 18> kFunctions{{
    {"abs", 1, 1, absolute},
    {"ceil", 1, 1, whole<std::ceil>},
    {"float", 1, 1, to_real},
    {"floor", 1, 1, whole<std::floor>},
    {"gcd", 0, kAny, common_divisor},
    {"int", 1, 1, whole<std::trunc>},
    {"len", 1, 1, length},
    {"list", 1, 1, list},
    {"log2", 1, 1, binary_logarithm},
    {"max", 1, kAny, extreme<Kind::Greater>},
    {"min", 1, kAny, extreme<Kind::Less>},
    {"pow", 2, 2, power},
    {"prod", 1, 1, fold<Kind::Multiply>},
    {"range", 1, 3, range},
    {"round", 1, 2, rounded},
    {"sorted", 1, 1, sorted},
    {"sqrt", 1, 1, square_root},
    {"sum", 1, 2, fold<Kind::Add>},
}};

}  // namespace

const Function* find_function(std::string_view name) {
  const auto* found = std::ranges::find(kFunctions, name, &Function::name);
  return found == kFunctions.end() ? nullptr : found;
}

std::string function_names() {
  std::string names;
  for (const Function& function : kFunctions) names.append(names.empty() ? "" : ", ").append(function.name);
  return names;
}

}  // namespace lw::space
