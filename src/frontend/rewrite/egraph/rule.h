#pragma once

#include <string>
#include <vector>

#include "frontend/rewrite/egraph/egraph.h"
#include "frontend/rewrite/language/normalise.h"

namespace lw::rise {

/// What a rule is for, which decides when a search uses it.
enum class Group : std::uint8_t {
  Sequential,
  Split,
  Interchange,
  Store,
  Vectorize,
  Annotate,
  Algebra,
  Tidy,
  User
};

struct Metavariable {
  Symbol name;
  /// How many variables the left side binds around it.
  size_t depth = 0;
  /// Those that it is applied to there, by index. It matches only terms that use no other of them.
  std::vector<size_t> parameters;
  /// It is applied to a pattern instead, and matches one primitive with all but one argument.
  bool is_primitive = false;
};

struct Rule;

struct Match {
  const Rule* rule = nullptr;
  ClassId root = 0;
  /// For each metavariable its class, or its node if it is a primitive.
  std::vector<std::uint32_t> bound;
  /// For each that is a primitive, which argument it leaves open.
  std::vector<size_t> open_child;
  /// By their names, which start with `?`.
  SizeValues sizes;
  /// Those that the left side's primitives matched, outermost first.
  std::vector<NodeId> nodes;
};

struct Condition {
  /// It may bind metavariables that the left side has not.
  bool (*holds)(EGraph& graph, const Condition& condition, Match& match);
  /// Metavariables, by number.
  std::vector<size_t> terms;
  std::vector<Symbol> sizes;
};

/// A law `left = right`, to be used from left to right.
struct Rule {
  std::string name;
  Group group;
  Term left;
  Term right;
  std::vector<Metavariable> metavariables;
  std::vector<Condition> conditions;
  /// A size of the right side alone, which whoever applies the rule must choose.
  std::optional<Symbol> open_size;
};

/// Reads `NAME: LEFT = RIGHT if CONDITION, ...`.
Rule read_rule(Reader& reader, const Globals& globals, Group group);

/// The one table, which strategies, saturation and the tests all walk.
const std::vector<Rule>& built_in_rules();

/// Nothing if no group has that name.
std::optional<Group> group_named(std::string_view name);

/// Where the left side matches in a class. The graph must be rebuilt.
std::vector<Match> find_matches(const EGraph& graph, const Rule& rule, ClassId root);

/// Adds the right side to the graph, and merges nothing. Gives nothing if a condition fails. Throws Error,
/// which names the rule, if the right side has no type or another than the left.
std::optional<ClassId> instantiate(EGraph& graph, Match match, DType number);

}  // namespace lw::rise
