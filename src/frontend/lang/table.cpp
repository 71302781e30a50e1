#include "frontend/lang/table.h"

#include <span>

#include "compiler/ir/choose.h"
#include "compiler/ir/simplify.h"

namespace lw::lang {
namespace {

constexpr int64_t kMaxTableElements = 4096;

Expr read_element(Lexer& lexer, ExpressionParser& expressions, DType type) {
  const Token& start = lexer.peek();
  const Term term = expressions.expression();
  return lexer.located(start, [&] {
    Expr value = simplify(term.close(type));
    if (value.op() != Op::Const) fail("the elements of a table are made of literals and sizes");
    if (value.type() != type)
      fail("the table is {}, but this value is {}", name_of(type), name_of(value.type()));
    return value;
  });
}

Expr read_slice(Lexer& lexer, ExpressionParser& expressions, DType type, std::span<const Axis> axes) {
  if (axes.empty()) return read_element(lexer, expressions, type);
  const Token& start = lexer.peek();
  const Axis& axis = axes.front();
  std::vector<Expr> items;
  lexer.list("[", "]", [&] { items.push_back(read_slice(lexer, expressions, type, axes.subspan(1))); });
  if (std::ssize(items) != axis.extent) {
    lexer.fail_at(start, "the table's shape calls for a list of {} here, but this is one of {}", axis.extent,
                  items.size());
  }
  return choose(axis.var(), items);
}

}  // namespace

Stage read_table(Lexer& lexer, ExpressionParser& expressions, const Token& name, DType type,
                 const Shape& shape) {
  if (shape.size() > kMaxRank) {
    lexer.fail_at(name, "{} has more dimensions than the limit of {}", name.text, kMaxRank);
  }
  Stage stage{.outputs = {Symbol(name.text)}};
  stage.axes.reserve(shape.size());
  for (const int64_t extent : shape) {
    if (extent < 1) lexer.fail_at(name, "the table {} has no elements", name.text);
    stage.axes.push_back({fmt::format("d{}", stage.axes.size()), extent});
  }
  if (points_of(stage.axes) > kMaxTableElements) {
    lexer.fail_at(name, "the table {} has more elements than the limit of {}; pass it as a const", name.text,
                  kMaxTableElements);
  }
  stage.values = {read_slice(lexer, expressions, type, stage.axes)};
  return stage;
}

}  // namespace lw::lang
