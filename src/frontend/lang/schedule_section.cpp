#include <algorithm>
#include <unordered_set>

#include "frontend/lang/expression_parser.h"
#include "frontend/lang/sections.h"
#include "frontend/lang/step_reader.h"

namespace lw::lang {
namespace {

using Kind = Token::Kind;

constexpr int kMaxLines = 1000;
constexpr size_t kMaxHoles = kMaxRank;
constexpr size_t kMaxHoleValues = 65536;
/// Of the holes that constraints tie together. Building the space may try them all.
constexpr int64_t kMaxCombinations = int64_t{1} << 20;

class ScheduleParser {
 public:
  ScheduleParser(Lexer& lexer, const Declarations& kernel)
      : lexer_(&lexer), expressions_(lexer, sizes_, "a hole") {
    sizes_.names.sizes = kernel.names.sizes;
  }

  ScheduleSection parse() {
    for (int lines = 0; !lexer_->sees(Kind::EndOfText); ++lines) {
      if (lines == kMaxLines) {
        lexer_->fail_at(lexer_->peek(), "the schedule has more lines than the limit of {}", kMaxLines);
      }
      if (lexer_->accept("hole")) {
        hole();
      } else if (lexer_->sees("where")) {
        constraint();
      } else if (lexer_->sees("hint")) {
        lexer_->fail_at(lexer_->peek(),
                        "a hint belongs to the kernel, and does nothing to a written schedule");
      } else {
        step();
      }
      lexer_->expect(Kind::EndOfLine, "the end of the line");
    }
    for (const Hole& hole : holes_) {
      if (!hole.is_used) lexer_->fail_at(hole.place, "no step uses the hole {}", hole.name);
    }
    section_.sketch.space = space();
    return std::move(section_);
  }

 private:
  struct Hole {
    Token place;
    Symbol name;
    std::vector<int64_t> values;
    /// Equal for holes that a chain of constraints connects.
    size_t group = 0;
    bool is_used = false;
  };

  void hole() {
    const Token& place = lexer_->peek();
    if (holes_.size() == kMaxHoles) lexer_->fail_at(place, "more holes than the limit of {}", kMaxHoles);
    const Symbol name = expressions_.bind_variable(DType::I64);
    lexer_->expect("in");
    const Token& start = lexer_->peek();
    std::vector<int64_t> values = lexer_->sees("{") ? listed_values() : range_of_values();
    if (values.empty()) lexer_->fail_at(start, "the space is empty: the hole {} has no values", name);
    if (values.size() > kMaxHoleValues) {
      lexer_->fail_at(start, "the hole {} has more values than the limit of {}", name, kMaxHoleValues);
    }
    holes_.push_back({place, name, std::move(values), holes_.size()});
  }

  /// Values that are computed from sizes may coincide, and then count once.
  std::vector<int64_t> listed_values() {
    std::vector<int64_t> values;
    std::unordered_set<int64_t> seen;
    lexer_->list("{", "}", [&] {
      const int64_t value = expressions_.whole_number();
      if (seen.insert(value).second) values.push_back(value);
    });
    return values;
  }

  /// Stops one value past the limit.
  std::vector<int64_t> range_of_values() {
    const int64_t first = expressions_.whole_number();
    lexer_->expect("..");
    const int64_t last = expressions_.whole_number();
    if (first > last) return {};
    std::vector<int64_t> values{first};
    while (values.back() < last && values.size() <= kMaxHoleValues) values.push_back(values.back() + 1);
    return values;
  }

  void constraint() {
    const Token& place = lexer_->take();
    const Expr condition = formula(DType::Bool);
    std::vector<Symbol> names;
    std::unordered_set<size_t> groups;
    for (const Hole& hole : holes_) {
      if (!mentions(condition, hole.name)) continue;
      names.push_back(hole.name);
      groups.insert(hole.group);
    }
    tie(groups, place);
    constraints_.push_back(make_constraint(condition, names));
    constraint_places_.push_back(place);
    section_.conditions.push_back(condition);
  }

  void tie(const std::unordered_set<size_t>& groups, const Token& place) {
    int64_t combinations = 1;
    for (Hole& hole : holes_) {
      if (!groups.contains(hole.group)) continue;
      hole.group = *groups.begin();
      combinations *= std::ssize(hole.values);
      if (combinations > kMaxCombinations) {
        lexer_->fail_at(place, "the holes tied together here have more combinations than the limit of {}",
                        kMaxCombinations);
      }
    }
  }

  void step() {
    section_.places.push_back(lexer_->peek());
    Sketch::Line line{read_step(*lexer_, [&] { return used_formula(DType::I64); })};
    if (lexer_->accept("when")) line.when = used_formula(DType::Bool);
    section_.sketch.lines.push_back(std::move(line));
  }

  /// A constant, unless it has holes.
  Expr used_formula(DType type) {
    const Expr value = formula(type);
    for (Hole& hole : holes_) hole.is_used = hole.is_used || mentions(value, hole.name);
    return contains(value, Op::Var) ? value : Expr(value_at(value, {}, {}));
  }

  /// A whole number or a condition, made of holes, sizes and literals.
  Expr formula(DType type) {
    const Token& start = lexer_->peek();
    const std::string_view wanted = type == DType::Bool ? "a condition" : "a whole number";
    if (start.kind == Kind::EndOfLine || (start.kind == Kind::Real && type == DType::I64)) {
      lexer_->fail_expected(wanted);
    }
    const Term term = expressions_.expression();
    return lexer_->located(start, [&] {
      Expr value = term.close(type);
      if (value.type() != type) fail("expected {}, but this is {}", wanted, name_of(value.type()));
      if (contains(value, Op::CheckIndex)) fail("a schedule cannot use checked");
      return value;
    });
  }

  [[nodiscard]] autotune::Space space() const {
    std::vector<autotune::Parameter> parameters;
    parameters.reserve(holes_.size());
    for (const Hole& hole : holes_) parameters.push_back(make_hole(hole.name, hole.values));
    try {
      return autotune::Space(std::move(parameters), constraints_);
    } catch (const Error& error) {
      // An empty space quotes the constraint that empties it; otherwise the space is too large.
      const std::string_view message = error.what();
      for (size_t i = 0; i < constraints_.size(); ++i) {
        if (message.ends_with(fmt::format("'{}'", constraints_[i].text))) {
          lexer_->fail_at(constraint_places_[i], "{}", message);
        }
      }
      lexer_->fail_at(holes_.back().place, "{}", message);
    }
  }

  Lexer* lexer_;
  /// The kernel's sizes without its tensors, which a schedule's numbers cannot read.
  Declarations sizes_;
  ExpressionParser expressions_;
  std::vector<Hole> holes_;
  std::vector<autotune::Constraint> constraints_;
  std::vector<Token> constraint_places_;
  ScheduleSection section_;
};

}  // namespace

ScheduleSection read_schedule_section(Lexer& lexer, const Declarations& kernel) {
  if (sees_schedule_heading(lexer)) {
    lexer.take();
    lexer.take();
    lexer.skip_line_break();
  }
  return ScheduleParser(lexer, kernel).parse();
}

}  // namespace lw::lang
