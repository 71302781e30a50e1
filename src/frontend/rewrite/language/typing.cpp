#include "frontend/rewrite/language/typing.h"

#include <algorithm>
#include <cmath>
#include <ranges>

#include "compiler/ir/scalar.h"
#include "support/base/error.h"

namespace lw::rise {
namespace {

class Typing {
 public:
  explicit Typing(const Label& label) : label_(label) {}

  [[nodiscard]] std::vector<Type> parameters(std::span<const Type> data) const {
    switch (label_.primitive) {
      case Primitive::Generate: return {Type::index(size(0, 1))};
      case Primitive::Let: return {data[0]};
      case Primitive::MapVec: return {need(data[0], Type::Kind::Vector, "a vector").element()};
      default: break;
    }
    const Type& element = array(data.back()).element();
    return is_fold(label_.primitive) ? std::vector{data[0], element} : std::vector{element};
  }

  [[nodiscard]] Type result(std::span<const Type> of, DType number) const {
    using enum Primitive;
    if (info(label_.primitive).arithmetic) return arithmetic(of);
    switch (label_.primitive) {
      case Size:
      case Table: return literal(number);
      case Map:
      case MapSeq:
      case MapSeqUnroll:
      case MapPar: return Type::array(array(of[1]).length(), of[0]);
      case MapVec: return Type::vector(need(of[1], Type::Kind::Vector, "a vector").length(), flat(of[0]));
      case Reduce:
        same(of[1], array(of[2]).element(), "a first value and elements");
        return same(of[1], of[0], "a first value and a function's result");
      case ReduceSeq:
      case ReduceSeqUnroll: return same(of[1], of[0], "a first value and a function's result");
      case Generate: return Type::array(size(0, 1), of[0]);
      case Let:
      case ToMem:
      case Copy: return of[0];
      case MakePair: return Type::pair(of[0], of[1]);
      case Fst: return need(of[0], Type::Kind::Pair, "a pair").parts()[0];
      case Snd: return need(of[0], Type::Kind::Pair, "a pair").parts()[1];
      case Idx:
        same(of[0], Type::index(array(of[1]).length()), "an index and its array's indices");
        return of[1].element();
      case IndexAsNumber: need(of[0], Type::Kind::Index, "an index"); return Type::number(number);
      case VectorFromScalar: return Type::vector(size(0, 1), flat(of[0]));
      default: return reshaped(of, array(of.back()).length(), of.back().element());
    }
  }

 private:
  [[nodiscard]] Type reshaped(std::span<const Type> of, const Size& length, const Type& element) const {
    switch (label_.primitive) {
      case Primitive::Split: return Type::array(length / size(0, 1), Type::array(size(0, 1), element));
      case Primitive::AsVector:
        return Type::array(length / size(0, 1), Type::vector(size(0, 1), flat(element)));
      case Primitive::Slide:
        return Type::array(((length - size(0, 1)) / size(1, 1)) + 1, Type::array(size(0, 1), element));
      case Primitive::Join:
        return Type::array(length * rows(of[0], Type::Kind::Array).length(), element.element());
      case Primitive::AsScalar:
        return Type::array(length * rows(of[0], Type::Kind::Vector).length(), element.element());
      case Primitive::Transpose: {
        const Type& row = rows(of[0], Type::Kind::Array);
        return Type::array(row.length(), Type::array(length, row.element()));
      }
      case Primitive::Zip:
        if (array(of[0]).length() != length) refuse("arrays of one length", of[0], of[1]);
        return Type::array(length, Type::pair(of[0].element(), element));
      case Primitive::Unzip:
        if (!element.is(Type::Kind::Pair)) refuse("an array of pairs", of[0]);
        return Type::pair(Type::array(length, element.parts()[0]), Type::array(length, element.parts()[1]));
      case Primitive::PadCst: same(of[0], element, "a filling and elements"); [[fallthrough]];
      case Primitive::PadClamp: return Type::array(size(0, 0) + length + size(1, 0), element);
      default: internal_error("a primitive has no type");
    }
  }

  [[nodiscard]] Type literal(DType number) const {
    const auto is_whole = [](double value) { return value == std::round(value); };
    if (!is_float(number) && !std::ranges::all_of(label_.values, is_whole))
      fail("the program's numbers are {}, which has no fractions", name_of(number));
    for (const double value : label_.values) check_fits(number, value);
    Type type = Type::number(number);
    if (label_.primitive == Primitive::Size) return type;
    for (const Size& length : std::views::reverse(label_.sizes)) type = Type::array(length, type);
    return type;
  }

  [[nodiscard]] Type arithmetic(std::span<const Type> of) const {
    const Type& type = same(of.front(), of.back(), "operands");
    const Type& lane = type.is(Type::Kind::Vector) ? type.element() : type;
    if (!lane.is(Type::Kind::Number)) refuse("numbers, or vectors of them", type);
    if (label_.primitive >= Primitive::Sqrt && !is_float(lane.dtype())) refuse("floats", type);
    return type;
  }

  template <typename... Types>
  [[noreturn]] void refuse(std::string_view wanted, const Types&... found) const {
    fail("{} needs {}, not {}", info(label_.primitive).name, wanted,
         fmt::join(std::vector{found.text()...}, " and "));
  }

  const Type& need(const Type& type, Type::Kind kind, std::string_view wanted) const {
    if (!type.is(kind)) refuse(wanted, type);
    return type;
  }
  const Type& same(const Type& a, const Type& b, std::string_view what) const {
    if (a != b) refuse(fmt::format("{} of one type", what), a, b);
    return a;
  }
  [[nodiscard]] const Type& array(const Type& type) const {
    return need(type, Type::Kind::Array, "an array");
  }
  [[nodiscard]] const Type& rows(const Type& type, Type::Kind kind) const {
    if (!type.element().is(kind))
      refuse(kind == Type::Kind::Array ? "an array of arrays" : "an array of vectors", type);
    return type.element();
  }
  [[nodiscard]] const Type& flat(const Type& type) const {
    if (!type.is_flat()) refuse("lanes that are numbers or pairs of them", type);
    return type;
  }
  [[nodiscard]] const Size& size(size_t position, int64_t least) const {
    const Size& given = label_.sizes[position];
    if (given.is_constant() && given.as_integer().value_or(-1) < least)
      fail("{} needs a whole number from {} up, not {}", info(label_.primitive).name, least, given.text());
    return given;
  }

  const Label& label_;
};

}  // namespace

void check_fits(DType number, double literal) {
  if (!is_float(number) && Scalar::from_real(number, literal).real() != literal)
    fail("the program's numbers are {}, which cannot hold {}", name_of(number), literal);
}

std::vector<Type> parameter_types(const Label& label, std::span<const Type> data) {
  return Typing(label).parameters(data);
}

Type result_type(const Label& label, std::span<const Type> children, DType number) {
  return Typing(label).result(children, number);
}

}  // namespace lw::rise
