#include <algorithm>
#include <array>

#include "frontend/rewrite/strategies/strategy.h"

namespace lw::rise {
namespace {

constexpr std::string_view kStandardStrategies = R"(
try(s) = s <+ id
topDown(s) = s <+ one(topDown(s))
bottomUp(s) = one(bottomUp(s)) <+ s
normalize(s) = repeat(topDown(s))
outermost(predicate, s) = topDown(predicate; s)
innermost(predicate, s) = bottomUp(predicate; s)
fmap(s) = is(map); body(s)
isMap = isLoop; is(map)
appliedReduce = is(reduce or reduceSeq)

tidy = normalize(tidying)
baseline = normalize(sequential)

# The first loop below any views, and what lies inside it.
atLoop(s) = (isLoop; s) <+ (not(isLoop); argument(atLoop(s)))
inside(s) = atLoop(body(s))
# Exchanges that loop with the next, after pulling out the views between them.
swap = atLoop((body(isLoop); interchange) <+ (pull_view; argument(swap)))
split(n) = split_map(n) <+ split_reduce(n)
tile(rows, columns) = inside(atLoop(split(columns))); split(rows); inside(swap)
)";

constexpr size_t kAnyNumber = SIZE_MAX;
/// With the number of their arguments.
constexpr auto kCombinators = std::to_array<std::pair<std::string_view, size_t>>({
    {"id", 0},
    {"fail", 0},
    {"isLoop", 0},
    {"not", 1},
    {"repeat", 1},
    {"one", 1},
    {"some", 1},
    {"all", 1},
    {"body", 1},
    {"argument", 1},
    {"mapNest", 1},
    {"reorder", kAnyNumber},
});

class StrategyReader {
 public:
  StrategyReader(Reader& reader, const SketchNames& names, std::span<const Rule> rules,
                 const Strategies::Definitions& definitions, std::span<const std::string> parameters = {})
      : reader_(reader), names_(names), rules_(rules), definitions_(definitions), parameters_(parameters) {}

  Strategy sequence() {
    return reader_.nested([&] {
      Strategy all{";", {choice()}};
      while (reader_.sees(";") || reader_.sees(";;")) {
        if (reader_.take().text == ";;") all.arguments.push_back({"tidy"});
        all.arguments.push_back(choice());
      }
      return all.arguments.size() == 1 ? std::move(all.arguments.front()) : std::move(all);
    });
  }

  /// Nothing for a name that is not defined.
  [[nodiscard]] std::optional<size_t> arity(std::string_view name) const {
    if (std::ranges::count(parameters_, name) > 0) return 0;
    if (const auto found = definitions_.find(name); found != definitions_.end())
      return found->second.parameters.size();
    for (const auto& [combinator, count] : kCombinators) {
      if (combinator == name) return count;
    }
    if (const auto rule = std::ranges::find(rules_, name, &Rule::name); rule != rules_.end())
      return rule->open_size ? 1 : 0;
    return group_named(name) ? std::optional<size_t>(0) : std::nullopt;
  }

 private:
  Strategy choice() {
    Strategy first{"<+", {placed()}};
    while (reader_.accept("<+")) first.arguments.push_back(placed());
    return first.arguments.size() == 1 ? std::move(first.arguments.front()) : std::move(first);
  }

  /// `s @ f(x)` is `f(x, s)`.
  Strategy placed() {
    Strategy inner = reader_.accept("(") ? bracketed() : call({});
    return reader_.accept("@") ? call(std::move(inner)) : inner;
  }

  Strategy bracketed() {
    Strategy inner = sequence();
    reader_.expect(")");
    return inner;
  }

  Strategy call(std::optional<Strategy> last) {
    const Token& name = reader_.expect_name("a strategy");
    Strategy result{std::string(name.text)};
    if (name.text == "is" && !last) {
      reader_.expect("(");
      result.sketch = read_sketch(reader_, names_);
      reader_.expect(")");
      return result;
    }
    const std::optional<size_t> wanted = arity(name.text);
    if (!wanted) reader_.fail_at(name, "{} is no strategy or rule", name.text);
    if (reader_.sees("(")) reader_.list("(", ")", [&] { result.arguments.push_back(argument()); });
    if (last) result.arguments.push_back(std::move(*last));
    if (*wanted != kAnyNumber && *wanted != result.arguments.size())
      reader_.fail_at(name, "{} takes {} argument{}, not {}", name.text, *wanted, *wanted == 1 ? "" : "s",
                      result.arguments.size());
    return result;
  }

  Strategy argument() {
    const auto is_parameter = [&](Symbol name) { return std::ranges::count(parameters_, name.str()) > 0; };
    const Symbol first = reader_.peek().text;
    const bool starts_arithmetic =
        std::string_view("+-*/").find(reader_.peek(1).text) != std::string_view::npos;
    if (!reader_.sees(Token::Kind::Integer) &&
        !(is_parameter(first) ? starts_arithmetic : names_.is_size(first)))
      return sequence();
    return {.size =
                read_size(reader_, [&](Symbol name) { return is_parameter(name) || names_.is_size(name); })};
  }

  Reader& reader_;
  const SketchNames& names_;
  std::span<const Rule> rules_;
  const Strategies::Definitions& definitions_;
  std::span<const std::string> parameters_;
};

}  // namespace

Strategies::Strategies() {
  const auto never = [](Symbol /*name*/) { return false; };
  for (Reader reader(kStandardStrategies, "prelude"); !reader.sees(Token::Kind::EndOfText);
       reader.skip_line_break())
    read_definition(reader, {never, never}, built_in_rules());
}

void Strategies::read_definition(Reader& reader, const SketchNames& names, std::span<const Rule> rules) {
  const Token& name = reader.expect_name("the strategy's name");
  if (name.text == "is" || StrategyReader(reader, names, rules, definitions_).arity(name.text))
    reader.fail_at(name, "{} is already a strategy or a rule", name.text);
  Definition& definition = definitions_[std::string(name.text)];
  if (reader.sees("("))
    reader.list("(", ")",
                [&] { definition.parameters.emplace_back(reader.expect_name("a parameter").text); });
  reader.expect("=");
  definition.body = StrategyReader(reader, names, rules, definitions_, definition.parameters).sequence();
}

bool Strategies::has(std::string_view name) const {
  const auto is_it = [&](const auto& combinator) { return combinator.first == name; };
  return name == "is" || definitions_.contains(name) || std::ranges::any_of(kCombinators, is_it);
}

Strategy Strategies::read(Reader& reader, const SketchNames& names, std::span<const Rule> rules) const {
  return StrategyReader(reader, names, rules, definitions_).sequence();
}

}  // namespace lw::rise
