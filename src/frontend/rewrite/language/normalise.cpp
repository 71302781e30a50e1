// Normalisation by evaluation: functions are run, and a primitive's function is run on fresh variables.

#include "frontend/rewrite/language/normalise.h"

#include <algorithm>
#include <charconv>
#include <cmath>
#include <ranges>
#include <variant>

#include "frontend/rewrite/language/typing.h"

namespace lw::rise {

struct Globals::Binding {
  std::variant<Term, Syntax> meaning;
  const Reader* reader = nullptr;
};

namespace {

constexpr std::string_view kPrelude = R"(
dot xs ys = reduce add 0 (map (fun p => fst p * snd p) (zip xs ys))
slide2d width step image = map transpose (slide width step (map (slide width step) image))
padClamp2d before after image = padClamp before after (map (padClamp before after) image)
)";

constexpr int kMostReductions = 1'000'000;
constexpr int kMostNesting = 600;
constexpr size_t kMostTableElements = 4096;

/// Data whose variables are told apart by number, since it may yet move under other binders.
struct Draft {
  Label label;
  std::vector<std::shared_ptr<const Draft>> children;
  /// The number of the first variable that it binds.
  size_t first_bound = 0;
  size_t depth = 1;
};
using Data = std::shared_ptr<const Draft>;

struct Value;
using Function = std::function<Value(const Value&)>;
struct Value {
  /// Null for a function.
  Data data;
  std::shared_ptr<const Function> function;
  /// Of a function, the primitive or the parameter that waits for an argument.
  std::string_view waiting;
};

Value data_of(Label label, std::vector<Data> children = {}, size_t first_bound = 0) {
  Draft draft{std::move(label), std::move(children), first_bound};
  for (const Data& child : draft.children) draft.depth = std::max(draft.depth, child->depth + 1);
  if (draft.depth > kMostTermDepth) fail("the term is nested deeper than the limit of {}", kMostTermDepth);
  return {.data = std::make_shared<const Draft>(std::move(draft))};
}

Value function_of(std::string_view waiting, Function function) {
  return {.function = std::make_shared<const Function>(std::move(function)), .waiting = waiting};
}

struct Local {
  std::string_view name;
  Value value;
  std::shared_ptr<const Local> outer;
};

/// Where an expression is written.
struct Place {
  const Reader* reader;
  /// How many of the globals it sees.
  size_t globals;
  std::shared_ptr<const Local> locals;
};

/// An Error that already says where it is.
struct Located : Error {
  explicit Located(const Error& error) : Error(error) {}
};

}  // namespace

class Normaliser {
 public:
  /// Without `number`, it infers no types.
  Normaliser(const Globals& globals, std::optional<DType> number, SizeValues sizes)
      : globals_(globals), number_(number), sizes_(std::move(sizes)) {}

  Term term(const Syntax& syntax, const Reader& reader) {
    own_text_ = &reader;
    const Place place{&reader, globals_.bindings_.size()};
    return at(syntax, place, [&] { return numbered(*data(evaluate(syntax, place), "the result")); });
  }

  void check_names(const Syntax& syntax, Place place) const {
    if (syntax.kind == Syntax::Kind::Name && find_local(syntax.name, place) == nullptr &&
        !find_global(syntax.name, place) && find_primitive(syntax.name) == nullptr)
      place.reader->fail_at(syntax.token, "{} is not defined", syntax.name);
    if (syntax.kind == Syntax::Kind::Function)
      place.locals = std::make_shared<const Local>(Local{syntax.name, {}, place.locals});
    for (const Syntax& part : syntax.parts) check_names(part, place);
  }

 private:
  /// An error lands on the innermost expression of the user's own text.
  template <typename Action>
  std::invoke_result_t<Action> at(const Syntax& syntax, const Place& place, Action action) const {
    try {
      return action();
    } catch (const Located&) {
      throw;
    } catch (const Error& error) {
      if (place.reader != own_text_) throw;
      try {
        place.reader->fail_at(syntax.token, "{}", error.what());
      } catch (const Error& placed) {
        throw Located(placed);
      }
    }
  }

  void count_step() {
    if (++steps_ > kMostReductions)
      fail("the functions take more steps to apply than the limit of {}", kMostReductions);
  }

  template <typename Action>
  Value deeper(Action action) {
    count_step();
    if (++depth_ > kMostNesting)
      fail("functions apply one another deeper than the limit of {}", kMostNesting);
    Value value = action();
    --depth_;
    return value;
  }

  Value evaluate(const Syntax& syntax, const Place& place) {
    return at(syntax, place, [&] { return deeper([&] { return meaning(syntax, place); }); });
  }

  Value meaning(const Syntax& syntax, const Place& place) {
    switch (syntax.kind) {
      case Syntax::Kind::Name: return named(syntax, place);
      case Syntax::Kind::Primitive: return primitive(*find_primitive(syntax.name), {}, syntax, place);
      case Syntax::Kind::Number: return number(syntax.token);
      case Syntax::Kind::List: return table(syntax, place);
      case Syntax::Kind::Function:
        return function_of(syntax.name, [this, &syntax, place](const Value& argument) {
          const auto local = std::make_shared<const Local>(Local{syntax.name, argument, place.locals});
          return evaluate(syntax.parts.front(), {place.reader, place.globals, local});
        });
      case Syntax::Kind::Application: break;
    }
    Value value = evaluate(syntax.parts.front(), place);
    for (const Syntax& argument : syntax.parts | std::views::drop(1))
      value = apply(value, evaluate(argument, place));
    return value;
  }

  static const Value* find_local(std::string_view name, const Place& place) {
    for (const Local* local = place.locals.get(); local != nullptr; local = local->outer.get()) {
      if (local->name == name) return &local->value;
    }
    return nullptr;
  }

  [[nodiscard]] std::optional<size_t> find_global(std::string_view name, const Place& place) const {
    std::optional<size_t> latest;
    const auto [first, last] = globals_.positions_.equal_range(name);
    for (const size_t position : std::ranges::subrange(first, last) | std::views::values) {
      if (position < place.globals) latest = position;
    }
    return latest;
  }

  Value named(const Syntax& syntax, const Place& place) {
    if (syntax.name.starts_with('?')) {
      if (number_) fail("only a rule has names that start with '?'");
      return data_of({.primitive = Primitive::Metavariable, .name = syntax.name});
    }
    if (const Value* local = find_local(syntax.name, place)) return *local;
    if (const std::optional<size_t> position = find_global(syntax.name, place)) {
      const Globals::Binding& binding = *globals_.bindings_[*position];
      if (const Term* leaf = std::get_if<Term>(&binding.meaning))
        return leaf->primitive() == Primitive::Input ? data_of(leaf->label()) : typed(leaf->label(), {});
      return evaluate(std::get<Syntax>(binding.meaning), {binding.reader, *position});
    }
    if (const PrimitiveInfo* found = find_primitive(syntax.name)) return primitive(*found, {}, syntax, place);
    fail("{} is not defined", syntax.name);
  }

  Value apply(const Value& function, const Value& argument) {
    if (function.function) return deeper([&] { return (*function.function)(argument); });
    const Draft& head = *function.data;
    if (head.label.primitive != Primitive::Metavariable)
      fail("a function is needed here, not {}", number_ ? head.label.type.text() : "data");
    std::vector<Data> arguments = head.children;
    arguments.push_back(data(argument, "the argument of a name with '?'"));
    return data_of(head.label, std::move(arguments));
  }

  static Data data(const Value& value, std::string_view what) {
    if (!value.data)
      fail(
          "{} is a function, which lacks an argument for {}; functions are applied as in `map f xs` and `dot "
          "xs ys`",
          what, value.waiting);
    return value.data;
  }

  Value primitive(const PrimitiveInfo& kind, const std::vector<Value>& arguments, const Syntax& syntax,
                  const Place& place) {
    if (arguments.size() == kind.sizes + kind.children)
      return at(syntax, place, [&] { return saturated(kind, arguments); });
    return function_of(kind.name, [this, &kind, arguments, &syntax, place](const Value& next) {
      std::vector<Value> more = arguments;
      more.push_back(next);
      return primitive(kind, more, syntax, place);
    });
  }

  Value saturated(const PrimitiveInfo& kind, const std::vector<Value>& arguments) {
    Label label{kind.primitive};
    std::vector<Data> children;
    for (size_t i = 0; i < arguments.size(); ++i) {
      if (i == kind.sizes && kind.binders > 0) continue;
      Data argument = data(arguments[i], fmt::format("argument {} of {}", i + 1, kind.name));
      if (i < kind.sizes) {
        label.sizes.push_back(size_of(*argument));
      } else {
        children.push_back(std::move(argument));
      }
    }
    if (kind.binders == 0) return typed(std::move(label), std::move(children));

    const size_t first = variables_made_;
    variables_made_ += kind.binders;
    const std::vector<Type> types =
        number_ ? parameter_types(label, types_of(children)) : std::vector<Type>(kind.binders);
    Value body = arguments[kind.sizes];
    for (size_t i = 0; i < kind.binders; ++i)
      body = apply(body, data_of({.primitive = Primitive::Variable, .type = types[i], .index = first + i}));
    children.insert(children.begin(), data(body, fmt::format("the result of the function of {}", kind.name)));
    return typed(std::move(label), std::move(children), first);
  }

  static std::vector<Type> types_of(const std::vector<Data>& children) {
    std::vector<Type> types(children.size());
    std::ranges::transform(children, types.begin(), [](const Data& child) { return child->label.type; });
    return types;
  }

  [[nodiscard]] Value typed(Label label, std::vector<Data> children, size_t first_bound = 0) const {
    if (number_) {
      label.type = result_type(label, types_of(children), *number_);
      const bool pads = label.primitive == Primitive::PadClamp || label.primitive == Primitive::PadCst;
      if (label.primitive != Primitive::Size) {
        for (const Size& size : label.sizes) check_whole(size, pads ? 0 : 1);
      }
      if (label.type.has_elements()) check_whole(label.type.length(), 1);
    }
    return data_of(std::move(label), std::move(children), first_bound);
  }

  void check_whole(const Size& size, int64_t least) const {
    const Size value = size.with(sizes_);
    if (value.is_constant() && value.as_integer().value_or(-1) < least)
      fail("the size {} must be a whole number from {} up, but is {}", size.text(), least,
           value.as_integer() ? std::to_string(value.as_integer().value_or(0)) : value.text());
  }

  Size size_of(const Draft& draft) {
    count_step();
    const auto side = [&](size_t position) { return size_of(*draft.children[position]); };
    switch (draft.label.primitive) {
      case Primitive::Size: return draft.label.sizes.front();
      case Primitive::Add: return side(0) + side(1);
      case Primitive::Sub: return side(0) - side(1);
      case Primitive::Mul: return side(0) * side(1);
      case Primitive::Div: return side(0) / side(1);
      case Primitive::Neg: return 0 - side(0);
      default: break;
    }
    if (draft.label.primitive == Primitive::Metavariable && draft.children.empty())
      return Size::named(draft.label.name);
    fail("a size is needed here: whole numbers, sizes and holes, with + - * /");
  }

  [[nodiscard]] Value number(const Token& token) const {
    double value = 0;
    if (std::from_chars(token.text.begin(), token.text.end(), value).ec != std::errc())
      fail("the number is out of range");
    // `0` and `0.0` are one term, so that a rule matches both.
    if (value <= kMaxElements && value == std::round(value))
      return typed({.primitive = Primitive::Size, .sizes = {static_cast<int64_t>(value)}}, {});
    return typed({.primitive = Primitive::Table, .values = {value}}, {});
  }

  double constant_of(const Draft& draft) {
    count_step();
    const auto side = [&](size_t position) { return constant_of(*draft.children[position]); };
    const Label& label = draft.label;
    switch (label.primitive) {
      case Primitive::Neg: return -side(0);
      case Primitive::Mul: return side(0) * side(1);
      case Primitive::Div: return side(0) / side(1);
      default: break;
    }
    if (label.primitive == Primitive::Table && label.sizes.empty()) return label.values.front();
    const std::optional<int64_t> whole =
        label.primitive == Primitive::Size ? label.sizes[0].as_integer() : std::nullopt;
    if (!whole) fail("a list holds lists, or numbers with - * /");
    return static_cast<double>(*whole);
  }

  Value table(const Syntax& list, const Place& place) {
    Label label{Primitive::Table};
    for (const Syntax& part : list.parts) {
      const Data item = data(evaluate(part, place), "an item of a list");
      const Label row =
          item->label.primitive == Primitive::Table ? item->label : Label{.values = {constant_of(*item)}};
      if (!label.values.empty() && row.sizes != label.sizes) fail("the items of a list must have one shape");
      if (std::isnan(row.values.front())) fail("an item of a list is not a number");
      label.sizes = row.sizes;
      label.values.insert(label.values.end(), row.values.begin(), row.values.end());
      if (label.values.size() > kMostTableElements)
        fail("the list has more numbers than the limit of {}", kMostTableElements);
    }
    if (label.values.empty()) fail("a list cannot be empty");
    label.sizes.insert(label.sizes.begin(), std::ssize(list.parts));
    return typed(std::move(label), {});
  }

  /// Turns the variables' numbers into distances from their binders.
  Term numbered(const Draft& draft) {
    const Label& label = draft.label;
    if (label.primitive == Primitive::Variable) {
      const auto found = std::ranges::find(std::views::reverse(bound_), label.index);
      return Term(variable(bound_.end() - found.base(), label.type));
    }
    std::vector<Term> children;
    children.reserve(draft.children.size());
    for (size_t i = 0; i < draft.children.size(); ++i) {
      const size_t binders = binders_in(label.primitive, i);
      for (size_t j = 0; j < binders; ++j) bound_.push_back(draft.first_bound + j);
      variable(bound_.size(), {});  // Refuses too many.
      children.push_back(numbered(*draft.children[i]));
      bound_.resize(bound_.size() - binders);
    }
    return Term(label, std::move(children));
  }

  const Globals& globals_;
  std::optional<DType> number_;
  SizeValues sizes_;
  const Reader* own_text_ = nullptr;
  size_t variables_made_ = 0;
  std::vector<size_t> bound_;
  int steps_ = 0;
  int depth_ = 0;
};

Globals::Globals() {
  static const Reader prelude(kPrelude, "prelude");
  for (Reader reader = prelude; !reader.sees(Token::Kind::EndOfText); reader.skip_line_break()) {
    const std::string_view name = reader.take().text;
    define(name, read_function(reader, "="), prelude);
  }
}

void Globals::define(std::string_view name, const Term& leaf) {
  positions_.emplace(name, bindings_.size());
  bindings_.push_back(std::make_shared<const Binding>(Binding{leaf}));
}

void Globals::define(std::string_view name, Syntax definition, const Reader& reader) {
  Normaliser(*this, std::nullopt, {}).check_names(definition, {&reader, bindings_.size()});
  positions_.emplace(name, bindings_.size());
  bindings_.push_back(std::make_shared<const Binding>(Binding{std::move(definition), &reader}));
}

Term Globals::program(const Syntax& syntax, const Reader& reader, DType number,
                      const SizeValues& sizes) const {
  return Normaliser(*this, number, sizes).term(syntax, reader);
}

Term Globals::pattern(const Syntax& syntax, const Reader& reader) const {
  return Normaliser(*this, std::nullopt, {}).term(syntax, reader);
}

}  // namespace lw::rise
