#include <algorithm>

#include "frontend/lang/hint_reader.h"
#include "frontend/lang/parse.h"
#include "frontend/lang/parse_stage.h"
#include "frontend/lang/sections.h"
#include "frontend/lang/step_reader.h"
#include "frontend/lang/table.h"

namespace lw::lang {
namespace {

using Kind = Token::Kind;

constexpr int kMostNestedRepeats = 8;

bool kernel_goes_on(const Lexer& lexer) {
  return !lexer.sees(Kind::EndOfText) && !sees_schedule_heading(lexer);
}

bool sees_repeat(const Lexer& lexer) {
  return lexer.sees("repeat") && lexer.sees(Kind::Name, 1) && lexer.sees("in", 2);
}
bool sees_end(const Lexer& lexer) { return lexer.sees("end") && lexer.sees(Kind::EndOfLine, 1); }

void skip_to_end_of_line(Lexer& lexer) {
  while (!lexer.sees(Kind::EndOfLine) && !lexer.sees(Kind::EndOfText)) lexer.take();
}

/// Reads the lines of a kernel.
class KernelParser {
 public:
  KernelParser(Lexer& lexer, const GivenSizes& given, Reading reading)
      : lexer_(lexer), given_(given), reading_(reading), later_(lexer), hints_(lexer, declarations_) {
    declarations_.checks_reads = reading == Reading::Whole;
  }

  Declarations parse(std::string_view origin) && {
    while (kernel_goes_on(lexer_)) line();
    for (const auto& [name, value] : given_) {
      if (!declarations_.names.sizes.contains(name)) fail("{} declares no size {}", origin, name);
    }
    if (!declarations_.awaited().empty())
      lexer_.fail_at(lexer_.peek(), "{} is read, but never defined", declarations_.awaited().front());
    if (std::ranges::count(declarations_.computation.tensors, Role::Output, &Tensor::role) == 0)
      lexer_.fail_at(lexer_.peek(), "there is no output: start a stage with the word output");
    if (reading_ == Reading::Whole) hints_.check_inlining();
    return std::move(declarations_);
  }

 private:
  ExpressionParser expressions() { return {lexer_, declarations_}; }

  void line() {
    if (accept_keyword(lexer_, "size")) {
      do size();
      while (lexer_.accept(","));
    } else if (accept_keyword(lexer_, "let")) {
      do constant();
      while (lexer_.accept(","));
    } else if (accept_keyword(lexer_, "def")) {
      function();
    } else if (sees_repeat(lexer_)) {
      repeat();
    } else if (accept_keyword(lexer_, "input")) {
      input(Role::Input);
    } else if (accept_keyword(lexer_, "const")) {
      input(Role::Constant);
    } else if (accept_keyword(lexer_, "table")) {
      table();
    } else if (accept_keyword(lexer_, "hint")) {
      hints_.read();
    } else if (lexer_.sees(Kind::Name) && lexer_.sees(Kind::Name, 1) && !lexer_.sees("output")) {
      refuse_first_word();
    } else {
      parse_stage(lexer_, declarations_, later_);
    }
    lexer_.expect(Kind::EndOfLine, "the end of the line");
    if (declarations_.awaited().empty()) declarations_.places_of_reads.clear();
  }

  const Token& new_name(std::string_view what) {
    const Token& name = lexer_.expect(Kind::Name, what);
    if (declarations_.names.has_value(name.text)) lexer_.fail_at(name, "{} is defined twice", name.text);
    return name;
  }

  void size() {
    const Token& name = new_name("a size's name");
    std::optional<Expr> value;
    if (!lexer_.sees(",") && !lexer_.sees(Kind::EndOfLine)) {
      lexer_.expect("=");
      value = expressions().size();
    }
    if (const auto given = given_.find(std::string(name.text)); given != given_.end()) value = given->second;
    if (!value)
      lexer_.fail_at(
          name,
          "the size {0} has no value, and no input tells it: give --dim {0}=N (in Python and C++, use dims)",
          name.text);
    declarations_.names.sizes.emplace(name.text, *value);
  }

  void constant() {
    const Token& name = new_name("a name");
    lexer_.expect("=");
    declarations_.names.constants.emplace(name.text, expressions().expression());
  }

  void function() {
    const Token& name = lexer_.take();
    if (is_built_in_function(name.text)) lexer_.fail_at(name, "{} is a function already", name.text);
    Function function{};
    lexer_.list("(", ")", [&] {
      const Token& parameter = lexer_.expect(Kind::Name, "a parameter's name");
      if (std::ranges::count(function.parameters, parameter.text) > 0 ||
          function.parameters.size() == kMaxRank)
        lexer_.fail_at(parameter, "a function has up to {} parameters, of different names", kMaxRank);
      function.parameters.emplace_back(parameter.text);
    });
    lexer_.expect("=");
    function.body = lexer_.position();
    // The types in its body are known only at a call. A `let` may go on over several lines.
    skip_to_end_of_line(lexer_);
    while (lexer_.sees(Kind::EndOfLine) && goes_on_after_break()) {
      lexer_.take();
      skip_to_end_of_line(lexer_);
    }
    if (!declarations_.names.functions.emplace(name.text, std::move(function)).second)
      lexer_.fail_at(name, "{} is defined twice", name.text);
  }

  /// Whether the word `in` stands on either side of the line break that comes next.
  bool goes_on_after_break() {
    lexer_.go_to(lexer_.position() - 1);
    const bool ends_with_in = lexer_.take().text == "in";
    return ends_with_in || lexer_.sees("in", 1);
  }

  /// Leaves the lexer before the end of the last line.
  void repeat() {
    const Token& start = lexer_.take();
    if (++repeats_ > kMostNestedRepeats)
      lexer_.fail_at(start, "repeats nest deeper than the limit of {}", kMostNestedRepeats);
    const std::string counter(new_name("a name").text);
    lexer_.take();
    const int64_t first = expressions().whole_number();
    lexer_.expect("..");
    const int64_t last = expressions().whole_number();
    lexer_.expect(":");
    const size_t body = lexer_.position();
    skip_body(start);
    const size_t end = lexer_.position();
    const Definitions outside = declarations_.names;
    for (int64_t count = first; count <= last; ++count) {
      lexer_.located(start, [&] {
        declarations_.count_tokens_read_again(end - body + outside.sizes.size() + outside.constants.size() +
                                              outside.functions.size() + 1);
      });
      declarations_.names.sizes.emplace(counter, count);
      for (lexer_.go_to(body); lexer_.position() < end;) line();
      declarations_.names = outside;
      if (count == last) break;
    }
    lexer_.go_to(end + 1);
    --repeats_;
  }

  /// Moves to the `end` of a repeat. A repeat's first line runs on from its colon.
  void skip_body(const Token& start) {
    for (int depth = 0; depth > 0 || !sees_end(lexer_); lexer_.take()) {
      if (!kernel_goes_on(lexer_)) lexer_.fail_at(start, "this repeat has no line 'end'");
      depth += static_cast<int>(sees_repeat(lexer_)) - static_cast<int>(sees_end(lexer_));
      const std::string_view last_word = sees_repeat(lexer_) ? ":" : "";
      while (!lexer_.sees(last_word) && !lexer_.sees(Kind::EndOfLine) && !lexer_.sees(Kind::EndOfText))
        lexer_.take();
    }
  }

  void input(Role role) {
    ExpressionParser parser = expressions();
    const Token& start = lexer_.peek();
    const Symbol name = parser.tensor_name("a name");
    lexer_.expect(":");
    const DType type = parser.type();
    Sizes sizes;
    lexer_.list("[", "]", [&] { sizes.push_back(parser.size()); });
    const std::optional<Shape> strides = read_strides(lexer_, parser);
    lexer_.located(start, [&] { declarations_.add_input(name, type, sizes, role, strides); });
  }

  void table() {
    ExpressionParser parser = expressions();
    const Token& name = lexer_.take();
    lexer_.expect(":");
    const DType type = parser.type();
    const Shape shape = read_numbers(lexer_, parser);
    lexer_.expect("=");
    Stage stage = read_table(lexer_, parser, name, type, shape);
    if (declarations_.find(name.text) != nullptr) lexer_.fail_at(name, "{} is defined twice", name.text);
    lexer_.located(name, [&] { declarations_.add_stage({std::move(stage)}); });
  }

  /// Two names in a row, the first of which is no keyword.
  [[noreturn]] void refuse_first_word() const {
    const Token& word = lexer_.peek();
    if (is_step_word(word.text) || word.text == "hole" || word.text == "where")
      lexer_.fail_at(word, "{} belongs to a schedule: put the line 'schedule:' before it", word.text);
    lexer_.fail_expected(fmt::format("size, input, const, table, let, def or output before the name {:.40},",
                                     lexer_.peek(1).text));
  }

  Lexer& lexer_;
  const GivenSizes& given_;
  Reading reading_;
  Declarations declarations_;
  LaterStages later_;
  HintReader hints_;
  int repeats_ = 0;
};

}  // namespace

Declarations read_kernel_section(Lexer& lexer, std::string_view origin, const GivenSizes& sizes,
                                 Reading reading) {
  return KernelParser(lexer, sizes, reading).parse(origin);
}

Computation parse_computation(std::string_view text, std::string_view origin,
                              const std::map<std::string, int64_t>& sizes) {
  Lexer lexer(text, origin);
  return read_kernel_section(lexer, origin, {sizes.begin(), sizes.end()}).computation;
}

OpenKernel parse_open_kernel(std::string_view text, std::string_view origin, const GivenSizes& sizes) {
  Lexer lexer(text, origin);
  try {
    Declarations declarations = read_kernel_section(lexer, origin, sizes);
    return {std::move(declarations.computation), std::move(declarations.assumptions)};
  } catch (const Error& error) {
    std::string message = error.what();
    for (const auto& [name, size] : sizes) {
      const std::string formula = to_text(size);
      for (size_t at = 0; is_open(size) && (at = message.find(formula, at)) != std::string::npos;
           at += name.size())
        message.replace(at, formula.size(), name);
    }
    throw Error(message);
  }
}

std::vector<Tensor> parse_arguments(std::string_view text, std::string_view origin, const GivenSizes& sizes) {
  Lexer lexer(text, origin);
  return read_kernel_section(lexer, origin, sizes, Reading::NamesAndTypes).computation.arguments();
}

}  // namespace lw::lang
