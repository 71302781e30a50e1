#include "tuner/search/fragment.h"

#include <algorithm>
#include <utility>

#include "compiler/lower/passes.h"
#include "compiler/schedule/legality.h"
#include "frontend/lang/sections.h"

namespace lw::search {
namespace {

constexpr std::uint64_t kMaxFragmentPoints = 1000;

/// Walks a step's `syntax`, and notes the stages whose loops it names.
struct LoopOwners {
  const LoopTree& tree;
  std::set<Symbol>& owners;

  void operator()(auto&&... parts) const { (note(std::as_const(parts)), ...); }

  void note(const Symbol& name) const {
    if (tree.has_loop(name)) owners.insert(tree.path_to(name).back()->owner);
  }
  void note(const std::vector<Symbol>& names) const {
    for (const Symbol name : names) note(name);
  }
  static void note(const auto& /*word or number*/) {}
};

/// Goes by the steps, not by their effect, since a step that the suggestion leaves out counts too.
void claim_stages(rules::Draft& draft, Step step) {
  const LoopOwners owners{draft.tree(), draft.scheduled};
  std::visit([&](auto& kind) { kind.syntax(owners); }, step);
  if (const auto* placed = std::get_if<step::ComputeAt>(&step)) draft.scheduled.insert(placed->stage);
  if (const auto* sliding = std::get_if<step::ComputeSliding>(&step)) draft.scheduled.insert(sliding->stage);
  if (const auto* shared = std::get_if<step::ComputeShared>(&step)) draft.scheduled.insert(shared->stage);
  if (const auto* operand = std::get_if<step::CacheOperand>(&step)) draft.scheduled.insert(operand->copy);
  if (const auto* inlined = std::get_if<step::Inline>(&step)) draft.scheduled.insert(inlined->stage);
  if (const auto* copied = std::get_if<step::CacheRead>(&step)) draft.scheduled.insert(copied->copy);
  if (const auto* factored = std::get_if<step::Rfactor>(&step)) draft.scheduled.insert(factored->partial);
}

rules::Draft suggesting(rules::Draft draft, Symbol stage, const Lexer& lexer,
                        const lang::ScheduleSection& fragment, const std::vector<int64_t>& suggested) {
  Substitution holes;
  for (const autotune::Parameter& hole : fragment.sketch.space.parameters()) {
    std::vector<int64_t> values(hole.values.size());
    for (int64_t i = 0; i < hole.values.size(); ++i) values[i] = hole.values[i].integer();
    const int64_t value = suggested[holes.size()];
    holes.emplace_back(hole.name, draft.hole({.stage = stage}, hole.name, std::move(values), value));
  }
  for (const Expr& condition : fragment.conditions) draft.require(substitute(condition, holes));
  for (size_t i = 0; i < fragment.places.size(); ++i) {
    const Sketch::Line& line = fragment.sketch.lines[i];
    claim_stages(draft, line.step);
    lexer.located(fragment.places[i],
                  [&] { draft.add(fill_holes(line.step, holes), substitute(line.when, holes)); });
  }
  check_legal(draft.tree());
  lower::check_steps_fit(draft.tree(), draft.target());
  return draft;
}

}  // namespace

rules::Draft with_fragment(const rules::Draft& draft, Symbol stage, std::string_view text,
                           std::string_view origin) {
  Lexer lexer(text, origin);
  const lang::ScheduleSection fragment = lang::read_schedule_section(lexer, {});
  const Sketch& sketch = fragment.sketch;
  if (sketch.space.parameters().empty()) return suggesting(draft, stage, lexer, fragment, {});

  const std::uint64_t tried = std::min(sketch.space.size().exact().value_or(UINT64_MAX), kMaxFragmentPoints);
  std::string first_refusal;
  for (std::uint64_t index = 0; index < tried; ++index) {
    const autotune::Point point = sketch.space.at(index);
    try {
      return suggesting(draft, stage, lexer, fragment, sketch.values_at(point));
    } catch (const Error& error) {
      if (index > 0) continue;
      first_refusal = fmt::format("with {}: {}", sketch.space.configuration(point).text(), error.what());
    }
  }
  if (tried == sketch.space.size()) fail("no point of {} is legal; {}", origin, first_refusal);
  fail("none of the first {} points of {} is legal; {}", tried, origin, first_refusal);
}

}  // namespace lw::search
