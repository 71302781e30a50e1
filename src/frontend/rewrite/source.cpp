#include "frontend/rewrite/source.h"

#include <algorithm>

namespace lw::rise {
namespace {

constexpr size_t kMostNames = 1000;
constexpr size_t kMostMoves = 100;
constexpr size_t kMostHoles = 16;
constexpr int64_t kMostHoleValues = 1024;

SketchNames names_in(const Source& source) {
  const Declarations& declared = source.declarations;
  return {
      [&](Symbol name) {
        return declared.sizes.contains(name) ||
               std::ranges::count(declared.holes, name, &Declarations::Hole::name) > 0;
      },
      [&](Symbol name) { return std::ranges::count(declared.inputs, name, &Declarations::Input::name) > 0; },
      source.sketches};
}

bool names_rules(std::string_view name, const Source& source) {
  return group_named(name) || std::ranges::count(source.rules, name, &Rule::name) > 0;
}

Guide read_guide(Reader& reader, const Source& source) {
  Guide guide{read_sketch(reader, names_in(source))};
  for (bool more = reader.accept_word("using"); more; more = reader.accept(",")) {
    const Token& name = reader.expect_name("a rule or a group of rules");
    if (!names_rules(name.text, source)) reader.fail_at(name, "{} is no rule or group of rules", name.text);
    guide.extra_rules.emplace_back(name.text);
  }
  return guide;
}

WrittenStrategy read_strategy(Reader& reader, const Source& source) {
  const auto* start = reader.peek().text.begin();
  Strategy strategy = source.strategies.read(reader, names_in(source), source.rules);
  std::string text(start, reader.peek().text.begin());
  text.erase(text.find_last_not_of(" \t\r\n") + 1);
  return {std::move(strategy), std::move(text)};
}

class SourceReader {
 public:
  SourceReader(std::string_view text, std::string_view origin, const std::map<std::string, int64_t>& sizes)
      : reader_(text, origin), given_sizes_(sizes) {}

  Source read() && {
    while (!reader_.sees(Token::Kind::EndOfText)) {
      statement();
      reader_.expect(Token::Kind::EndOfLine, "the end of the line");
    }
    if (declared_.output.empty()) reader_.fail_expected("a line 'output NAME = ...'");
    return std::move(source_);
  }

 private:
  void statement() {
    const Token& word = reader_.peek();
    if (++statements_ > kMostNames)
      reader_.fail_at(word, "the text has more statements than the limit of {}", kMostNames);
    if (reader_.accept("size")) return sizes();
    if (reader_.accept("hole")) return hole();
    if (reader_.accept("where")) return constraint();
    if (reader_.accept("input")) return input(Role::Input);
    if (reader_.accept("const")) return input(Role::Constant);
    if (reader_.accept("def")) return definition();
    if (reader_.accept("output")) return output(word);
    if (reader_.accept("rule")) return rule();
    if (reader_.accept("sketch")) return sketch();
    if (reader_.accept("strategy"))
      return source_.strategies.read_definition(reader_, names_in(source_), source_.rules);
    if (reader_.sees("guide") || reader_.sees("goal") || reader_.sees("apply")) return move();
    if (!reader_.accept("autoschedule"))
      reader_.fail_expected(
          "size, hole, where, input, const, def, output, rule, sketch, strategy, guide, goal, apply or "
          "autoschedule");
    source_.autoschedule = true;
  }

  const Token& new_name() {
    const Token& name = reader_.expect_name("a name");
    if (!taken_.insert(name.text).second) reader_.fail_at(name, "{} is already defined", name.text);
    if (taken_.size() > kMostNames)
      reader_.fail_at(name, "the text has more names than the limit of {}", kMostNames);
    return name;
  }

  int64_t whole(const Size& size, const Token& place) const {
    const Size value = reader_.located(place, [&] { return size.with(declared_.sizes); });
    const int64_t number = value.as_integer().value_or(0);
    if (number < 1 || number > kMaxElements)
      reader_.fail_at(place, "a size is a whole number from 1 to 2^40, not {}", value.text());
    return number;
  }

  int64_t read_whole() {
    const Token& start = reader_.peek();
    return whole(read_size(reader_, [&](Symbol name) { return declared_.sizes.contains(name); }), start);
  }

  void define_size(const Token& name) {
    globals_.define(name.text, Term({.primitive = Primitive::Size, .sizes = {Size::named(name.text)}}));
  }

  void sizes() {
    do {
      const Token& name = new_name();
      reader_.expect("=");
      const int64_t written = read_whole();
      const auto given = given_sizes_.find(std::string(name.text));
      declared_.sizes[name.text] = given == given_sizes_.end() ? written : whole(given->second, name);
      define_size(name);
    } while (reader_.accept(","));
  }

  void hole() {
    const Token& name = new_name();
    reader_.expect("in");
    std::vector<int64_t> values;
    if (reader_.sees("{")) {
      reader_.list("{", "}", [&] { values.push_back(read_whole()); });
    } else {
      const int64_t first = read_whole();
      reader_.expect("..");
      const int64_t last = std::min(read_whole(), first + kMostHoleValues);
      for (int64_t value = first; value <= last; ++value) values.push_back(value);
    }
    if (values.empty() || std::ssize(values) > kMostHoleValues)
      reader_.fail_at(name, "a hole has 1 to {} values", kMostHoleValues);
    if (std::set(values.begin(), values.end()).size() < values.size())
      reader_.fail_at(name, "{} has a value twice", name.text);
    if (declared_.holes.size() == kMostHoles)
      reader_.fail_at(name, "there are more holes than the limit of {}", kMostHoles);
    declared_.holes.push_back({name.text, std::move(values)});
    define_size(name);
  }

  void constraint() {
    static const std::map<std::string_view, Op> comparisons{{"==", Op::Eq}, {"!=", Op::Ne}, {"<", Op::Lt},
                                                            {">", Op::Lt},  {"<=", Op::Le}, {">=", Op::Le}};
    const IsSizeName is_size = names_in(source_).is_size;
    Size left = read_size(reader_, is_size);
    const auto comparison = comparisons.find(reader_.peek().text);
    if (comparison == comparisons.end()) reader_.fail_expected("a comparison");
    reader_.take();
    Size right = read_size(reader_, is_size);
    if (comparison->first.starts_with('>')) std::swap(left, right);
    declared_.constraints.push_back({left, comparison->second, right});
  }

  void input(Role role) {
    const Token& name = new_name();
    if (!declared_.output.empty()) reader_.fail_at(name, "inputs come before the output");
    reader_.expect(":");
    const Token& start = reader_.peek();
    const DType number = dtype_named(start.text).value_or(DType::F32);
    const Type type = read_type(reader_, [&](Symbol size) { return declared_.sizes.contains(size); });
    for (const Size& length : type.lengths()) whole(length, start);
    if (!declared_.inputs.empty() && number != declared_.number)
      reader_.fail_at(start, "a program's numbers have one type, and its first input is {}",
                      name_of(declared_.number));
    declared_.number = number;
    declared_.inputs.push_back({name.text, type, role});
    globals_.define(name.text, Term({.primitive = Primitive::Input, .type = type, .name = name.text}));
  }

  void definition() {
    const Token& name = new_name();
    globals_.define(name.text, read_function(reader_, "="), reader_);
  }

  void output(const Token& word) {
    if (!declared_.output.empty()) reader_.fail_at(word, "a program has one output, which may be a pair");
    declared_.output = new_name().text;
    reader_.expect("=");
    source_.program = globals_.program(read_expression(reader_), reader_, declared_.number, declared_.sizes);
  }

  void rule() {
    const Token& name = reader_.peek();
    if (names_rules(name.text, source_)) reader_.fail_at(name, "{} is already a rule or a group", name.text);
    if (source_.strategies.has(name.text)) reader_.fail_at(name, "{} is already a strategy", name.text);
    source_.rules.push_back(read_rule(reader_, globals_, Group::User));
  }

  void sketch() {
    const Token& name = new_name();
    reader_.expect("=");
    source_.sketches.emplace(name.text, read_sketch(reader_, names_in(source_)));
  }

  void move() {
    const Token& word = reader_.take();
    if (source_.goal) reader_.fail_at(word, "the goal comes last, and only once");
    if (source_.moves.size() == kMostMoves)
      reader_.fail_at(word, "there are more steps than the limit of {}", kMostMoves);
    reader_.expect(":");
    if (word.text == "apply") {
      source_.moves.emplace_back(read_strategy(reader_, source_));
    } else if (word.text == "guide") {
      source_.moves.emplace_back(read_guide(reader_, source_));
    } else {
      source_.goal = read_guide(reader_, source_);
    }
  }

  Reader reader_;
  const std::map<std::string, int64_t>& given_sizes_;
  Source source_;
  Declarations& declared_ = source_.declarations;
  Globals globals_;
  std::set<std::string_view> taken_;
  size_t statements_ = 0;
};

}  // namespace

Source parse_source(std::string_view text, std::string_view origin,
                    const std::map<std::string, int64_t>& sizes) {
  return SourceReader(text, origin, sizes).read();
}

Guide parse_guide(std::string_view text, const Source& source) {
  Reader reader(text, "sketch");
  Guide guide = read_guide(reader, source);
  reader.expect_end();
  return guide;
}

WrittenStrategy parse_strategy(std::string_view text, const Source& source) {
  Reader reader(text, "strategy");
  WrittenStrategy strategy = read_strategy(reader, source);
  reader.expect_end();
  return strategy;
}

}  // namespace lw::rise
