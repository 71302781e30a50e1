#include "support/space/expression/operators.h"

#include <algorithm>
#include <bit>
#include <cmath>
#include <cstring>

#include "support/base/arithmetic.h"
#include "support/base/error.h"

namespace lw::space {
namespace {

using std::int64_t;
using std::uint64_t;
using Kind = Expression::Kind;
using Type = Object::Type;

int64_t narrow(__int128 wide) {
  if (wide != static_cast<int64_t>(wide)) fail_overflow();
  return static_cast<int64_t>(wide);
}

uint64_t magnitude(int64_t a) { return a < 0 ? -static_cast<uint64_t>(a) : static_cast<uint64_t>(a); }

/// Rounds once, as Python does, even where an operand has more bits than a double.
double true_quotient(int64_t a, int64_t b) {
  const uint64_t top = magnitude(a);
  const uint64_t bottom = magnitude(b);
  if (top == 0 || (top | bottom) >> 53U == 0) return static_cast<double>(a) / static_cast<double>(b);
  const int shift = 64 + std::countl_zero(top);
  const auto scaled = static_cast<unsigned __int128>(top) << shift;
  const double quotient = std::ldexp(static_cast<double>((scaled / bottom) | (scaled % bottom != 0)), -shift);
  return (a < 0) == (b < 0) ? quotient : -quotient;
}

int64_t integer_power(int64_t base, int64_t exponent) {
  int64_t result = 1;
  for (; exponent > 0; exponent /= 2) {
    if (exponent % 2 == 1) result = narrow(__int128{result} * base);
    if (exponent > 1) base = narrow(__int128{base} * base);
  }
  return result;
}

Object real_power(double base, double exponent) {
  const double result = std::pow(base, exponent);
  if (std::isfinite(result) || !std::isfinite(base) || !std::isfinite(exponent)) return Object::of(result);
  if (base == 0) return Object::undefined();
  lw::fail("{} to the power of {} is {}", base, exponent, std::isnan(result) ? "not real" : "too large");
}

int64_t shifted(Kind kind, int64_t a, int64_t count) {
  if (count < 0) lw::fail("cannot shift by the negative count {}", count);
  if (kind == Kind::ShiftRight) return a >> std::min<int64_t>(count, 63);
  return narrow(a * (__int128{1} << std::min<int64_t>(count, 64)));
}

Object on_integers(Kind kind, int64_t a, int64_t b) {
  const __int128 wide = a;
  switch (kind) {
    case Kind::Add: return Object::of(narrow(wide + b));
    case Kind::Subtract: return Object::of(narrow(wide - b));
    case Kind::Multiply: return Object::of(narrow(wide * b));
    case Kind::Divide: return b == 0 ? Object::undefined() : Object::of(true_quotient(a, b));
    case Kind::FloorDivide:
      return b == 0 ? Object::undefined() : Object::of(b == -1 ? narrow(-wide) : lw::floor_div(a, b));
    case Kind::Modulo: return b == 0 ? Object::undefined() : Object::of(b == -1 ? 0 : lw::floor_mod(a, b));
    case Kind::Power:
      if (b >= 0) return Object::of(integer_power(a, b));
      return real_power(static_cast<double>(a), static_cast<double>(b));
    case Kind::BitAnd: return Object::of(a & b);
    case Kind::BitOr: return Object::of(a | b);
    case Kind::BitXor: return Object::of(a ^ b);
    default: return Object::of(shifted(kind, a, b));
  }
}

/// Has the sign of `b`, which is not zero.
double real_modulo(double a, double b) {
  // Most are whole numbers out of a true division, and fmod is slow.
  const auto is_small_whole = [](double x) {
    return std::abs(x) < 0x1p53 && x == static_cast<double>(static_cast<int64_t>(x));
  };
  const double rest = is_small_whole(a) && is_small_whole(b)
                          ? static_cast<double>(static_cast<int64_t>(a) % static_cast<int64_t>(b))
                          : std::fmod(a, b);
  if (rest == 0) return std::copysign(0.0, b);
  return (rest < 0) == (b < 0) ? rest : rest + b;
}

/// The quotient that goes with real_modulo. The floor of `a / b` is not: 1 // 0.1 is 9.
double real_floor_quotient(double a, double b) {
  const double rest = std::fmod(a, b);
  const double nearly = ((a - rest) / b) - (rest != 0 && (rest < 0) != (b < 0) ? 1 : 0);
  if (nearly == 0) return std::copysign(0.0, a / b);
  return std::floor(nearly) + (nearly - std::floor(nearly) > 0.5 ? 1 : 0);
}

Object on_reals(Kind kind, double a, double b) {
  switch (kind) {
    case Kind::Add: return Object::of(a + b);
    case Kind::Subtract: return Object::of(a - b);
    case Kind::Multiply: return Object::of(a * b);
    case Kind::Divide: return b == 0 ? Object::undefined() : Object::of(a / b);
    case Kind::FloorDivide: return b == 0 ? Object::undefined() : Object::of(real_floor_quotient(a, b));
    case Kind::Modulo: return b == 0 ? Object::undefined() : Object::of(real_modulo(a, b));
    case Kind::Power: return real_power(a, b);
    default: lw::fail("a bit operator takes ints, not floats; '//' divides to an int");
  }
}

bool is_stored(Object a) { return a.type >= Type::String && a.type <= Type::Tuple; }

template <typename Items>
Items repeated(const Items& items, int64_t times) {
  Items result;
  if (items.empty() || times <= 0) return result;
  Heap::check_length(times);
  Heap::check_length(times * std::ssize(items));
  for (int64_t i = 0; i < times; ++i) result.insert(result.end(), items.begin(), items.end());
  return result;
}

[[gnu::noinline]] Object on_sequences(Kind kind, Object a, Object b, Heap& heap) {
  if (kind == Kind::Multiply && a.is_integer()) std::swap(a, b);
  if (kind == Kind::Multiply && is_stored(a) && b.is_integer()) {
    if (a.type == Type::String) return heap.keep(repeated(*a.text, b.integer));
    return heap.keep(a.type, repeated(a.sequence->items, b.integer));
  }
  if (kind != Kind::Add || a.type != b.type || !is_stored(a)) {
    const bool has_range = a.type == Type::Range || b.type == Type::Range;
    lw::fail("this operator does not work on {} and {}{}", a.type_name(), b.type_name(),
             has_range ? "; list(range(...)) is a list" : "");
  }
  if (a.type == Type::String) return heap.keep(*a.text + *b.text);
  std::vector<Object> items = a.sequence->items;
  items.insert(items.end(), b.sequence->items.begin(), b.sequence->items.end());
  return heap.keep(a.type, std::move(items));
}

[[gnu::noinline]] bool contains(Object whole, Object part, Heap& heap) {
  if (whole.type == Type::String && part.type == Type::String) {
    heap.charge(std::ssize(*whole.text));
    return memmem(whole.text->data(), whole.text->size(), part.text->data(), part.text->size()) != nullptr;
  }
  const Sequence& sequence = whole.as_sequence();
  if (whole.type == Type::Range) {
    if (part.type == Type::Real && part.real == std::floor(part.real) && std::abs(part.real) < 0x1p63) {
      part = Object::of(static_cast<int64_t>(part.real));
    }
    if (!part.is_integer()) return false;
    const __int128 offset = __int128{part.integer} - sequence.first;
    return offset % sequence.step == 0 && offset / sequence.step >= 0 &&
           offset / sequence.step < sequence.size;
  }
  heap.charge(sequence.size);
  return std::ranges::any_of(sequence.items, [&](Object item) { return equal(item, part, heap); });
}

Object item_at(const Sequence& sequence, int64_t index) {
  if (index < -sequence.size || index >= sequence.size) {
    lw::fail("the index {} is outside a list of {} item(s)", index, sequence.size);
  }
  return sequence[index < 0 ? index + sequence.size : index];
}

}  // namespace

void fail_overflow() { lw::fail("an integer does not fit in 64 bits"); }

Object unary(Kind kind, Object a) {
  if (kind == Kind::Not) return Object::of(!a.is_true());
  if (kind == Kind::Invert) return Object::of(~a.as_integer());
  if (a.is_integer()) return Object::of(kind == Kind::Negate ? narrow(-__int128{a.integer}) : a.integer);
  return Object::of(kind == Kind::Negate ? -a.as_real() : a.as_real());
}

Object binary(Kind kind, Object a, Object b, Heap& heap) {
  const bool integers = a.is_integer() && b.is_integer();
  switch (kind) {
    case Kind::Equal: return Object::of(integers ? a.integer == b.integer : equal(a, b, heap));
    case Kind::NotEqual: return Object::of(integers ? a.integer != b.integer : !equal(a, b, heap));
    case Kind::Less: return Object::of(integers ? a.integer < b.integer : order(a, b, heap) < 0);
    case Kind::LessEqual: return Object::of(integers ? a.integer <= b.integer : order(a, b, heap) <= 0);
    case Kind::Greater: return Object::of(integers ? a.integer > b.integer : order(a, b, heap) > 0);
    case Kind::GreaterEqual: return Object::of(integers ? a.integer >= b.integer : order(a, b, heap) >= 0);
    case Kind::In: return Object::of(contains(b, a, heap));
    case Kind::Subscript: return item_at(a.as_sequence(), b.as_integer());
    default: break;
  }
  if (integers) {
    Object result = on_integers(kind, a.integer, b.integer);
    const bool is_logical = kind == Kind::BitAnd || kind == Kind::BitOr || kind == Kind::BitXor;
    if (is_logical && a.type == b.type) result.type = a.type;
    return result;
  }
  if (a.is_number() && b.is_number()) return on_reals(kind, a.as_real(), b.as_real());
  return on_sequences(kind, a, b, heap);
}

}  // namespace lw::space
