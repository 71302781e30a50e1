#include <algorithm>

#include "frontend/rewrite/language/term.h"

namespace lw::rise {
namespace {

constexpr size_t kLongestOnOneLine = 80;

/// A line may break anywhere inside brackets.
std::string bracketed(std::string_view text) {
  if (text.size() <= kLongestOnOneLine) return fmt::format("({})", text);
  std::string indented = "(\n  ";
  for (const char c : text) indented += c == '\n' ? "\n  " : std::string(1, c);
  return indented + ")";
}

std::string as_argument(const std::string& text) {
  return text.find_first_of(" -") == std::string::npos ? text : bracketed(text);
}

std::string table_text(std::span<const double> values, std::span<const Size> shape) {
  if (shape.empty()) return fmt::format("{:#}", values.front());
  std::vector<std::string> rows;
  const size_t stride = values.size() / shape.front().as_integer().value_or(1);
  for (size_t start = 0; start < values.size(); start += stride)
    rows.push_back(table_text(values.subspan(start, stride), shape.subspan(1)));
  return fmt::format("[{}]", fmt::join(rows, ", "));
}

std::string_view sign_of(Primitive primitive) {
  switch (primitive) {
    case Primitive::Add: return "+";
    case Primitive::Sub: return "-";
    case Primitive::Mul: return "*";
    case Primitive::Div: return "/";
    default: return "";
  }
}

class Printer {
 public:
  explicit Printer(const Term& root) {
    const auto clashes = [&](const Term& term) {
      std::set<Symbol> names{term.label().name};
      for (const Size& size : term.label().sizes) names.merge(size.names());
      return std::ranges::any_of(names, [&](Symbol name) { return name.str().starts_with(prefix_); });
    };
    while (root.any(clashes)) prefix_ += '_';
  }

  [[nodiscard]] std::string text(const Term& term, size_t depth) const {
    const Label& label = term.label();
    switch (label.primitive) {
      case Primitive::Variable: return name_at(depth - 1 - label.index);
      case Primitive::Input: return label.name.str();
      case Primitive::Size: return term.size(0).text();
      case Primitive::Table: return table_text(label.values, label.sizes);
      case Primitive::Let:
        return fmt::format("let {} = {} in {}", name_at(depth), as_argument(text(term.child(1), depth)),
                           text(term.child(0), depth + 1));
      default: break;
    }
    if (const std::string_view sign = sign_of(label.primitive); !sign.empty())
      return fmt::format("{} {} {}", operand(term.child(0), depth), sign, operand(term.child(1), depth));
    std::string call(info(label.primitive).name);
    for (const Size& size : label.sizes) call += " " + as_argument(size.text());
    for (size_t i = 0; i < term.children().size(); ++i)
      call += " " + as_argument(function(term.child(i), binders_in(label.primitive, i), depth));
    return call;
  }

 private:
  [[nodiscard]] std::string name_at(size_t level) const { return prefix_ + std::to_string(level); }

  [[nodiscard]] std::string operand(const Term& term, size_t depth) const {
    const bool is_call = term.primitive() >= Primitive::Map && term.primitive() != Primitive::Let &&
                         sign_of(term.primitive()).empty();
    return is_call ? text(term, depth) : as_argument(text(term, depth));
  }

  [[nodiscard]] std::string function(const Term& body, size_t binders, size_t depth) const {
    if (binders == 0) return text(body, depth);
    std::string head = "fun";
    for (size_t i = 0; i < binders; ++i) head += " " + name_at(depth + i);
    return head + " => " + text(body, depth + binders);
  }

  std::string prefix_ = "x";
};

}  // namespace

std::string to_text(const Term& term) { return Printer(term).text(term, 0); }

}  // namespace lw::rise
