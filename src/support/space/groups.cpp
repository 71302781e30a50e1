#include "support/space/groups.h"

#include <algorithm>
#include <map>
#include <numeric>

#include "support/space/clues.h"

namespace lw::space {
namespace {

/// Trying all values of a range this small does no harm, wherever it stands.
constexpr std::int64_t kSmallRange = 64;

/// Keeps the declared order, but holds a long range back until some condition can thin it out.
void order_levels(Group& group, const std::vector<Parameter>& parameters) {
  // A predicate may count on its arguments having met the conditions of the parameters before it.
  if (!group.has_only_expressions()) return;
  std::vector<bool> is_known(parameters.size());
  const auto is_ready = [&](size_t member) {
    const auto thins = [&](const Condition* condition) {
      if (std::ranges::count(condition->parameters, member) == 0) return false;
      return std::ranges::all_of(condition->parameters,
                                 [&](size_t used) { return used == member || is_known[used]; }) ||
             !clues_in(*condition, parameters, member, is_known).empty();
    };
    return parameters[member].values.size() <= kSmallRange || std::ranges::any_of(group.conditions, thins);
  };
  const auto end = group.members.end();
  for (auto level = group.members.begin(); level != end; ++level) {
    auto next = std::find_if(level, end, is_ready);
    if (next == end) {
      next = std::ranges::min_element(level, end, {},
                                      [&](size_t member) { return parameters[member].values.size(); });
    }
    is_known[*next] = true;
    std::rotate(level, next, next + 1);
  }
}

}  // namespace

bool Group::has_only_expressions() const {
  return std::ranges::all_of(conditions, [](const Condition* each) { return each->expression.has_value(); });
}

std::vector<Group> find_groups(const std::vector<Parameter>& parameters,
                               const std::vector<Condition>& conditions) {
  // Each parameter's label is the first parameter of its group.
  std::vector<size_t> labels(parameters.size());
  std::iota(labels.begin(), labels.end(), 0);
  for (const Condition& condition : conditions) {
    for (const size_t parameter : condition.parameters) {
      const size_t a = labels[condition.parameters.front()];
      const size_t b = labels[parameter];
      if (a != b) std::ranges::replace(labels, std::max(a, b), std::min(a, b));
    }
  }

  std::map<size_t, Group> by_label;
  for (size_t parameter = 0; parameter < labels.size(); ++parameter) {
    by_label[labels[parameter]].members.push_back(parameter);
  }
  for (const Condition& condition : conditions) {
    if (!condition.parameters.empty())
      by_label[labels[condition.parameters.front()]].conditions.push_back(&condition);
  }
  std::vector<Group> groups;
  groups.reserve(by_label.size());
  for (auto& [label, group] : by_label) {
    order_levels(group, parameters);
    groups.push_back(std::move(group));
  }
  return groups;
}

}  // namespace lw::space
