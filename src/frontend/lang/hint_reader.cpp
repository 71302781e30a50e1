#include "frontend/lang/hint_reader.h"

#include <algorithm>

#include "compiler/ir/hints.h"
#include "compiler/schedule/replay.h"
#include "frontend/lang/expression_parser.h"

namespace lw::lang {

Symbol HintReader::read_stage() const {
  const Token& start = lexer_->peek();
  const Symbol name = ExpressionParser(*lexer_, *declarations_).tensor_name("a stage's name");
  if (const Stage* stage = computation_->producer(name)) return stage->name();
  if (computation_->find(name) != nullptr)
    lexer_->fail_at(start, "{} is an input, and only a stage takes hints", name);
  if (declarations_->find(name) != nullptr)
    lexer_->fail_at(start, "{} is part of a recurrence, which takes no hints", name);
  lexer_->fail_at(start,
                  "there is no stage {:.40} so far: a hint starts with the name of a stage defined above it",
                  name.str());
}

void HintReader::read() {
  const Symbol stage = read_stage();
  const auto* word = std::ranges::find(kHintWords, lexer_->peek().text);
  if (word == kHintWords.end())
    lexer_->fail_expected(fmt::format("a hint ({})", fmt::join(kHintWords, ", ")));
  places_.push_back(lexer_->take());

  Hint hint{stage, static_cast<Hint::Kind>(word - kHintWords.begin())};
  const auto check_at = [&](const Token& place) {
    lexer_->located(place, [&] { check_hint(*computation_, computation_->hints, hint); });
  };
  const auto read_axis = [&] {
    const Token& axis = lexer_->expect(Token::Kind::Name, "the name of an axis");
    hint.axes.emplace_back(axis.text);
    check_at(axis);
  };
  check_at(places_.back());
  if (hint.kind == Hint::Kind::Vectorize || hint.kind == Hint::Kind::Unroll) {
    read_axis();
    while (lexer_->accept(",")) read_axis();
  }
  computation_->hints.push_back(std::move(hint));
}

void HintReader::check_inlining() const {
  const std::vector<Hint>& hints = computation_->hints;
  if (std::ranges::count(hints, Hint::Kind::Inline, &Hint::kind) == 0) return;
  LoopTree tree(*computation_);
  // In the order that the rules take.
  for (auto stage = computation_->stages.rbegin(); stage != computation_->stages.rend(); ++stage) {
    const auto hint = std::ranges::find_if(hints, [&](const Hint& each) {
      return each.kind == Hint::Kind::Inline && each.stage == stage->name();
    });
    if (hint == hints.end()) continue;
    lexer_->located(places_[hint - hints.begin()], [&] { apply_step(tree, step::Inline{hint->stage}); });
  }
}

}  // namespace lw::lang
