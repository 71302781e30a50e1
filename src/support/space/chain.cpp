#include "support/space/chain.h"

#include <algorithm>
#include <atomic>
#include <exception>
#include <set>
#include <thread>

#include "support/base/error.h"
#include "support/runtime/thread_pool.h"
#include "support/space/expression/formula.h"
#include "support/space/grow.h"
#include "support/space/limits.h"

namespace lw::space {
namespace {

void check_parameters(const std::vector<Parameter>& parameters) {
  if (std::ssize(parameters) > kMaxParameters) {
    lw::fail("the space has {} parameters, more than the limit of {}", parameters.size(), kMaxParameters);
  }
  std::set<std::string_view> names;
  for (const auto& [name, values] : parameters) {
    if (!names.insert(name).second) lw::fail("two parameters are named '{}'", name);
    if (values.size() == 0) lw::fail("the space is empty: the parameter '{}' has no values", name);
  }
}

void check_constant(const Condition& condition) {
  if (!(condition.expression ? Formula(*condition.expression, {}).holds({}) : condition.source->holds({}))) {
    fail_as_empty(condition);
  }
}

bool is_native(const Group& group) { return !group.conditions.empty() && group.has_only_expressions(); }

/// Starting a thread takes longer than building a small group.
std::ptrdiff_t threads_for(const std::vector<Group>& groups, const std::vector<Parameter>& parameters) {
  constexpr double kSmallGroup = 1e5;
  const std::ptrdiff_t large = std::ranges::count_if(groups, [&](const Group& group) {
    double combinations = 1;
    for (const size_t member : group.members)
      combinations *= static_cast<double>(parameters[member].values.size());
    return is_native(group) && combinations > kSmallGroup;
  });
  return large > 1 ? std::min<std::ptrdiff_t>(large, lw_available_cores()) : 1;
}

}  // namespace

std::vector<Link> build_chain(const std::vector<Parameter>& parameters,
                              const std::vector<Constraint>& constraints) {
  check_parameters(parameters);
  const std::vector<Condition> conditions = conditions_of(parameters, constraints);
  for (const Condition& condition : conditions) {
    if (condition.parameters.empty()) check_constant(condition);
  }
  const std::vector<Group> groups = find_groups(parameters, conditions);
  std::vector<Link> chain(groups.size());
  const auto build = [&](size_t i) {
    chain[i] = {groups[i].members, GroupTree(grow_layers(parameters, groups[i]))};
  };

  std::vector<std::exception_ptr> errors(groups.size());
  std::atomic<size_t> claimed = 0;
  const auto build_native_groups = [&] {
    for (size_t i = claimed++; i < groups.size(); i = claimed++) {
      try {
        if (is_native(groups[i])) build(i);
      } catch (...) {
        errors[i] = std::current_exception();
        claimed = groups.size();
      }
    }
  };
  {
    std::vector<std::jthread> others(threads_for(groups, parameters) - 1);
    for (std::jthread& thread : others) thread = std::jthread(build_native_groups);
    for (size_t i = 0; i < groups.size(); ++i) {
      if (!is_native(groups[i])) build(i);
    }
    build_native_groups();
  }
  for (const std::exception_ptr& error : errors) {
    if (error) std::rethrow_exception(error);
  }
  return chain;
}

}  // namespace lw::space
