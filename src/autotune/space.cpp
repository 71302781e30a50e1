#include "autotune/space.h"

#include <algorithm>
#include <numeric>
#include <optional>

#include "autotune/group_tree.h"
#include "base/error.h"

namespace lw::autotune {
namespace {

struct Group {
  /// For each level of the tree, the index of its parameter in the space.
  std::vector<size_t> members;
  GroupTree tree;
};

void check_parameters(const std::vector<Parameter>& parameters) {
  for (const Parameter& parameter : parameters) {
    if (std::ranges::count(parameters, parameter.name, &Parameter::name) > 1) {
      fail("two parameters are named '{}'", parameter.name);
    }
    if (parameter.values.empty())
      fail("the space is empty: the parameter '{}' has no values", parameter.name);
    std::vector<std::int64_t> sorted = parameter.values;
    std::ranges::sort(sorted);
    if (const auto twice = std::ranges::adjacent_find(sorted); twice != sorted.end()) {
      fail("the parameter '{}' has the value {} twice", parameter.name, *twice);
    }
  }
}

size_t index_of(const std::vector<Parameter>& parameters, const std::string& name, const Constraint& user) {
  const auto found = std::ranges::find(parameters, name, &Parameter::name);
  if (found == parameters.end())
    fail("the constraint '{}' names '{}', which is not a parameter", user.text, name);
  return found - parameters.begin();
}

/// A label for each parameter: equal for those that a chain of constraints connects.
std::vector<size_t> group_labels(const std::vector<Parameter>& parameters,
                                 const std::vector<Constraint>& constraints) {
  std::vector<size_t> labels(parameters.size());
  std::iota(labels.begin(), labels.end(), 0);
  for (const Constraint& constraint : constraints) {
    for (const std::string& name : constraint.parameters) {
      const size_t kept = labels[index_of(parameters, constraint.parameters.front(), constraint)];
      const size_t merged = labels[index_of(parameters, name, constraint)];
      std::ranges::replace(labels, merged, kept);
    }
  }
  return labels;
}

std::vector<Group> make_groups(const std::vector<Parameter>& parameters,
                               const std::vector<Constraint>& constraints) {
  const std::vector<size_t> labels = group_labels(parameters, constraints);
  std::vector<Group> groups;
  for (size_t label = 0; label < labels.size(); ++label) {
    std::vector<size_t> members;
    std::vector<const Parameter*> own_parameters;
    for (size_t index = 0; index < labels.size(); ++index) {
      if (labels[index] != label) continue;
      members.push_back(index);
      own_parameters.push_back(&parameters[index]);
    }
    if (members.empty()) continue;
    std::vector<const Constraint*> own_constraints;
    for (const Constraint& constraint : constraints) {
      if (constraint.parameters.empty()) continue;
      if (labels[index_of(parameters, constraint.parameters.front(), constraint)] == label) {
        own_constraints.push_back(&constraint);
      }
    }
    groups.push_back({std::move(members), GroupTree(own_parameters, own_constraints)});
  }
  return groups;
}

}  // namespace

/// The space is the product of its groups, which are independent.
struct Space::Chain {
  std::vector<Parameter> parameters;
  std::vector<Constraint> constraints;
  std::vector<Group> groups;
  std::uint64_t size = 1;

  /// A value that its parameter lacks gets a position that no node has.
  [[nodiscard]] GroupTree::Path path_of(const Group& group, const Configuration& configuration) const {
    GroupTree::Path path;
    path.reserve(group.members.size());
    for (const size_t member : group.members) {
      const std::vector<std::int64_t>& values = parameters[member].values;
      path.push_back(
          static_cast<std::uint32_t>(std::ranges::find(values, configuration[member]) - values.begin()));
    }
    return path;
  }

  void assign(const Group& group, const GroupTree::Path& path, Configuration& configuration) const {
    for (size_t level = 0; level < path.size(); ++level) {
      configuration[group.members[level]] = parameters[group.members[level]].values[path[level]];
    }
  }

  /// Steps over values that occur in no valid configuration.
  [[nodiscard]] std::optional<GroupTree::Path> moved(const Group& group, GroupTree::Path path, size_t level,
                                                     int direction) const {
    const std::int64_t count = std::ssize(parameters[group.members[level]].values);
    for (std::int64_t position = std::int64_t{path[level]} + direction; position >= 0 && position < count;
         position += direction) {
      path[level] = static_cast<std::uint32_t>(position);
      if (auto nearest = group.tree.nearest(path, level)) return nearest;
    }
    return std::nullopt;
  }
};

Space::Space(std::vector<Parameter> parameters, std::vector<Constraint> constraints) {
  check_parameters(parameters);
  for (const Constraint& constraint : constraints) {
    if (constraint.parameters.empty() && !constraint.holds({})) {
      fail("the space is empty: no configuration meets the constraint '{}'", constraint.text);
    }
  }
  Chain chain{.parameters = std::move(parameters), .constraints = std::move(constraints)};
  chain.groups = make_groups(chain.parameters, chain.constraints);
  for (const Group& group : chain.groups) {
    if (__builtin_mul_overflow(chain.size, group.tree.size(), &chain.size)) {
      fail("the space has 2^64 configurations or more");
    }
  }
  chain_ = std::make_shared<const Chain>(std::move(chain));
}

const std::vector<Parameter>& Space::parameters() const { return chain_->parameters; }

const std::vector<Constraint>& Space::constraints() const { return chain_->constraints; }

std::uint64_t Space::size() const { return chain_->size; }

Configuration Space::at(std::uint64_t index) const {
  invariant(index < size(), "a configuration's index is below the size of its space");
  Configuration configuration(parameters().size());
  for (const Group& group : chain_->groups) {
    chain_->assign(group, group.tree.at(index % group.tree.size()), configuration);
    index /= group.tree.size();
  }
  return configuration;
}

bool Space::contains(const Configuration& configuration) const {
  return configuration.size() == parameters().size() &&
         std::ranges::all_of(chain_->groups, [&](const Group& group) {
           return group.tree.contains(chain_->path_of(group, configuration));
         });
}

Configuration Space::sample(std::mt19937_64& random) const {
  return at(std::uniform_int_distribution<std::uint64_t>(0, size() - 1)(random));
}

std::vector<Configuration> Space::neighbours(const Configuration& configuration) const {
  invariant(contains(configuration), "only a valid configuration has neighbours");
  std::vector<Configuration> found;
  for (const Group& group : chain_->groups) {
    const GroupTree::Path path = chain_->path_of(group, configuration);
    for (size_t level = 0; level < path.size(); ++level) {
      for (const int direction : {-1, 1}) {
        const std::optional<GroupTree::Path> moved = chain_->moved(group, path, level, direction);
        if (!moved) continue;
        Configuration neighbour = configuration;
        chain_->assign(group, *moved, neighbour);
        if (std::ranges::find(found, neighbour) == found.end()) found.push_back(std::move(neighbour));
      }
    }
  }
  return found;
}

}  // namespace lw::autotune
