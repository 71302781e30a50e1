#include "frontend/rewrite/language/interpreter.h"

#include <algorithm>

#include "compiler/ir/apply.h"
#include "support/base/error.h"

namespace lw::rise {
namespace {

Datum tabulate(int64_t length, const std::function<Datum(int64_t)>& element) {
  Datum array;
  array.items.reserve(length);
  for (int64_t i = 0; i < length; ++i) array.items.push_back(element(i));
  return array;
}

Datum lanewise(Op op, const Datum& a, const Datum& b) {
  if (a.items.empty()) return {apply(op, a.number, b.number)};
  return tabulate(std::ssize(a.items), [&](int64_t i) { return lanewise(op, a.items[i], b.items[i]); });
}

class Interpreter {
 public:
  Interpreter(const SizeValues& sizes, const std::map<Symbol, Datum>& inputs)
      : sizes_(sizes), inputs_(inputs) {}

  Datum value(const Term& term) {
    const Label& label = term.label();
    std::vector<Datum> data;
    for (size_t i = 0; i < term.children().size(); ++i) {
      if (binders_in(label.primitive, i) == 0) data.push_back(value(term.child(i)));
    }
    if (const std::optional<Op> op = info(label.primitive).arithmetic)
      return lanewise(*op, data.front(), data.back());
    if (is_fold(label.primitive)) {
      for (const Datum& element : data[1].items) data[0] = call(term, {data[0], element});
      return data[0];
    }
    switch (label.primitive) {
      case Primitive::Variable: return variables_[variables_.size() - 1 - label.index];
      case Primitive::Input: return inputs_.at(label.name);
      case Primitive::Size: return {Scalar::from_integer(label.type.dtype(), whole(term.size(0)))};
      case Primitive::Table: return table(label.type, label.values);
      case Primitive::Let: return call(term, {data[0]});
      case Primitive::ToMem:
      case Primitive::Copy: return data[0];
      case Primitive::MakePair: return {.items = data};
      case Primitive::Fst: return data[0].items[0];
      case Primitive::Snd: return data[0].items[1];
      case Primitive::Idx: return data[1].items[data[0].number.integer()];
      case Primitive::IndexAsNumber: return {data[0].number.cast(label.type.dtype())};
      case Primitive::Unzip: return tabulate(2, [&](int64_t side) { return column(data[0], side); });
      default: return tabulate(whole(label.type.length()), [&](int64_t i) { return element(term, data, i); });
    }
  }

 private:
  Datum element(const Term& term, const std::vector<Datum>& data, int64_t i) {
    if (term.primitive() == Primitive::Generate) return call(term, {{Scalar::from_integer(DType::I64, i)}});
    const std::vector<Datum>& source = data.back().items;
    if (is_map(term.primitive())) return call(term, {source[i]});
    switch (term.primitive()) {
      case Primitive::Split:
      case Primitive::AsVector:
      case Primitive::Slide: {
        const int64_t start = i * whole(term.label().sizes.back());
        return tabulate(whole(term.size(0)), [&](int64_t j) { return source[start + j]; });
      }
      case Primitive::Join:
      case Primitive::AsScalar: {
        const int64_t width = std::ssize(source.front().items);
        return source[i / width].items[i % width];
      }
      case Primitive::Transpose: return column(data[0], i);
      case Primitive::Zip: return {.items = {data[0].items[i], source[i]}};
      case Primitive::VectorFromScalar: return data[0];
      case Primitive::PadClamp:
      case Primitive::PadCst: {
        const int64_t place = i - whole(term.size(0));
        const int64_t nearest = std::clamp<int64_t>(place, 0, std::ssize(source) - 1);
        return nearest != place && term.primitive() == Primitive::PadCst ? data[0] : source[nearest];
      }
      default: internal_error("a primitive has no meaning");
    }
  }

  Datum call(const Term& term, const std::vector<Datum>& arguments) {
    variables_.insert(variables_.end(), arguments.begin(), arguments.end());
    Datum result = value(term.child(0));
    variables_.resize(variables_.size() - arguments.size());
    return result;
  }

  static Datum column(const Datum& rows, int64_t position) {
    return tabulate(std::ssize(rows.items), [&](int64_t i) { return rows.items[i].items[position]; });
  }

  [[nodiscard]] Datum table(const Type& type, std::span<const double> values) const {
    if (!type.has_elements()) return {Scalar::from_real(type.dtype(), values.front())};
    const int64_t length = whole(type.length());
    const size_t stride = values.size() / length;
    return tabulate(length,
                    [&](int64_t i) { return table(type.element(), values.subspan(i * stride, stride)); });
  }

  [[nodiscard]] int64_t whole(const Size& size) const {
    if (const std::optional<int64_t> number = size.with(sizes_).as_integer()) return *number;
    fail("the size {} is not whole", size.text());
  }

  const SizeValues& sizes_;
  const std::map<Symbol, Datum>& inputs_;
  std::vector<Datum> variables_;
};

}  // namespace

Datum interpret(const Term& term, const SizeValues& sizes, const std::map<Symbol, Datum>& inputs) {
  return Interpreter(sizes, inputs).value(term);
}

}  // namespace lw::rise
