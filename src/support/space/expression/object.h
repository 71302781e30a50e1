#pragma once

#include <compare>
#include <cstdint>
#include <forward_list>
#include <string>
#include <string_view>
#include <vector>

#include "support/space/api.h"

namespace lw::space {

struct Sequence;

/// What a part of an expression evaluates to. It fits two registers, and owns nothing.
struct Object {
  /// Undefined is the result of dividing by zero. That is too common in a constraint for an exception.
  enum class Type : std::uint8_t { Integer, Bool, Real, String, List, Tuple, Range, Undefined };

  static Object of(std::int64_t integer) { return {Type::Integer, {.integer = integer}}; }
  static Object of(bool flag) { return {Type::Bool, {.integer = flag ? 1 : 0}}; }
  static Object of(double real) { return {Type::Real, {.real = real}}; }
  /// Refers to the value's string, if it is one.
  static Object view(const Value& value) {
    const Value::Variant& held = value.variant();
    if (const auto* integer = std::get_if<std::int64_t>(&held)) return of(*integer);
    if (const auto* real = std::get_if<double>(&held)) return of(*real);
    if (const auto* flag = std::get_if<bool>(&held)) return of(*flag);
    return {Type::String, {.text = std::get_if<std::string>(&held)}};
  }
  static Object undefined() { return {Type::Undefined, {}}; }

  [[nodiscard]] bool is_integer() const { return type <= Type::Bool; }
  [[nodiscard]] bool is_number() const { return type <= Type::Real; }
  [[nodiscard]] bool is_sequence() const { return type >= Type::List && type <= Type::Range; }
  [[nodiscard]] bool is_undefined() const { return type == Type::Undefined; }
  [[nodiscard]] bool is_true() const { return is_integer() ? integer != 0 : is_nonempty(); }
  /// "an int", "a list".
  [[nodiscard]] std::string_view type_name() const;

  // Each throws Error for an object of another type.
  [[nodiscard]] std::int64_t as_integer() const;
  [[nodiscard]] double as_real() const;
  [[nodiscard]] const Sequence& as_sequence() const;
  [[nodiscard]] Value as_value() const;

  Type type;
  union {
    std::int64_t integer;
    double real;
    const std::string* text;
    const Sequence* sequence;
  };

 private:
  [[nodiscard]] bool is_nonempty() const;
};

/// Stored items, or without any, the `size` terms of an arithmetic progression.
struct Sequence {
  [[nodiscard]] Object operator[](std::int64_t position) const;

  std::int64_t size = 0;
  std::int64_t first = 0;
  std::int64_t step = 1;
  std::vector<Object> items;
};

/// Owns the strings and sequences of an evaluation, and limits its work. Making one allocates nothing.
class Heap {
 public:
  /// Throws Error if no sequence or string may be so long.
  static void check_length(std::int64_t length);
  /// Throws Error once the steps are past the limit.
  void charge(std::int64_t steps);

  Object keep(std::string text);
  Object keep(Object::Type type, std::vector<Object> items);
  Object keep(Sequence range);
  /// A copy of the items of a sequence.
  std::vector<Object> items_of(Object sequence);

 private:
  std::int64_t steps_ = 0;
  std::forward_list<std::string> strings_;
  std::forward_list<Sequence> sequences_;
};

bool equal(Object a, Object b, Heap& heap);
/// Throws Error for types that have no order.
std::partial_ordering order(Object a, Object b, Heap& heap);

}  // namespace lw::space
