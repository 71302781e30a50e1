#include "support/space/sieve.h"

#include <algorithm>
#include <set>

#include "support/base/error.h"

namespace lw::space {

Sieve::Sieve(const std::vector<Parameter>& parameters, const Group& group, size_t level)
    : level_(level),
      has_only_bounds_(RangeAccess::progression(parameters[group.members[level]].values).has_value()) {
  std::vector<std::string> names;
  names.reserve(group.members.size());
  std::vector<size_t> level_of(parameters.size());
  std::vector<bool> is_known(parameters.size());
  for (const size_t member : group.members) {
    level_of[member] = names.size();
    is_known[member] = names.size() < level;
    names.push_back(parameters[member].name);
  }

  std::set<size_t> remembered;
  for (const Condition* condition : group.conditions) {
    std::vector<size_t> levels;
    levels.reserve(condition->parameters.size());
    for (const size_t parameter : condition->parameters) levels.push_back(level_of[parameter]);
    const size_t last = std::ranges::max(levels);
    if (last > level) remembered.insert(levels.begin(), levels.end());
    if (std::ranges::count(levels, level) == 0) continue;

    bool is_bound = false;
    for (const Clue& clue : clues_in(*condition, parameters, group.members[level], is_known)) {
      is_bound = is_bound || (!clue.is_partial && clue.is_bound());
      hints_.push_back({condition, clue, Formula(clue.factor, names), Formula(clue.other, names)});
    }
    if (last > level) continue;
    has_only_bounds_ = has_only_bounds_ && is_bound;
    if (condition->expression) {
      tests_.push_back({condition, Formula(*condition->expression, names)});
    } else {
      tests_.push_back({condition, {}, std::vector<Value>(levels.size()), levels});
    }
  }
  remembered_.assign(remembered.begin(), remembered.upper_bound(level));
}

void Sieve::Hint::narrow(Candidates& open, std::span<const Value> values) const {
  try {
    const std::optional<Value> scale = factor.value(values);
    const std::optional<Value> number = other.value(values);
    if (scale && number) open.narrow(clue, *scale, *number);
  } catch (const Error&) {
    // No clue, then. The test reports the error, unless a guard spares it.
    return;
  }
}

bool Sieve::Test::holds(std::span<const Value> values) const {
  if (!formula) return condition->source->holds(arguments);
  try {
    return formula->holds(values);
  } catch (const Error& error) {
    lw::fail("in the constraint '{}': {}", condition->source->text, error.what());
  }
}

Candidates Sieve::candidates(std::span<const Value> values) const {
  Candidates open;
  for (const Hint& hint : hints_) hint.narrow(open, values);
  return open;
}

void Sieve::blame_clues(std::span<const Value> values, const Range& range) {
  Candidates open;
  for (Hint& hint : hints_) {
    hint.narrow(open, values);
    if (!open.positions(range).empty()) continue;
    hint.has_refused = true;
    return;
  }
}

void Sieve::enter(std::span<const Value> values) {
  for (Test& test : tests_) {
    for (size_t i = 0; i < test.levels.size(); ++i) test.arguments[i] = values[test.levels[i]];
  }
}

bool Sieve::passes(std::span<const Value> values) {
  for (Test& test : tests_) {
    for (size_t i = 0; i < test.levels.size(); ++i) {
      if (test.levels[i] == level_) test.arguments[i] = values[level_];
    }
    if (test.holds(values)) continue;
    test.has_refused = true;
    return false;
  }
  return true;
}

const Condition& Sieve::culprit() const {
  const auto test = std::ranges::find_if(tests_.rbegin(), tests_.rend(), &Test::has_refused);
  if (test != tests_.rend()) return *test->condition;
  const auto hint = std::ranges::find_if(hints_.rbegin(), hints_.rend(), &Hint::has_refused);
  lw::invariant(hint != hints_.rend(), "only a condition empties a level");
  return *hint->condition;
}

}  // namespace lw::space
