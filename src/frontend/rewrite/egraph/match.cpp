#include <algorithm>
#include <limits>
#include <utility>

#include "frontend/rewrite/egraph/rule.h"
#include "support/base/error.h"

namespace lw::rise {
namespace {

constexpr std::uint32_t kUnbound = std::numeric_limits<std::uint32_t>::max();

Variables innermost(size_t count) { return (Variables{1} << count) - 1; }

/// Backtracks over the nodes of each class that a pattern's primitive meets.
class Matcher {
 public:
  Matcher(const EGraph& graph, const Rule& rule, ClassId root)
      : graph_(graph),
        match_{&rule, root, std::vector(rule.metavariables.size(), kUnbound),
               std::vector<size_t>(rule.metavariables.size())} {
    goals_.push_back({&rule.left, root});
  }

  std::vector<Match> all() && {
    solve();
    return std::move(found_);
  }

 private:
  struct Goal {
    const Term* pattern;
    ClassId id;
  };

  /// Leaves all but `found_` as it was.
  void solve() {
    constexpr int kMostSteps = 1'000'000;
    if (++steps_ > kMostSteps)
      fail("the rule {} takes more steps to match than the limit of {}", match_.rule->name, kMostSteps);
    if (goals_.empty()) return found_.push_back(match_);
    const Goal goal = goals_.back();
    goals_.pop_back();
    const Label& wanted = goal.pattern->label();
    if (wanted.primitive != Primitive::Metavariable) {
      for (const NodeId node : graph_.nodes_of(goal.id)) match_node(*goal.pattern, node);
    } else if (match_.rule->metavariables[wanted.index].is_primitive) {
      for (const NodeId node : graph_.nodes_of(goal.id)) {
        for (size_t open = 0; open < graph_.children(node).size(); ++open)
          match_any_primitive(*goal.pattern, node, open);
      }
    } else {
      match_any_term(wanted.index, graph_.find(goal.id));
    }
    goals_.push_back(goal);
  }

  void solve_with(size_t metavariable, std::uint32_t id) {
    const std::uint32_t before = std::exchange(match_.bound[metavariable], id);
    if (before == kUnbound || before == id) solve();
    match_.bound[metavariable] = before;
  }

  void match_any_term(size_t number, ClassId id) {
    const Metavariable& metavariable = match_.rule->metavariables[number];
    Variables forbidden = innermost(metavariable.depth);
    for (const size_t index : metavariable.parameters) forbidden &= ~(Variables{1} << index);
    if ((graph_.facts(id).free & forbidden) == 0) solve_with(number, id);
  }

  void match_any_primitive(const Term& pattern, NodeId node, size_t open) {
    const std::span<const ClassId> children = graph_.children(node);
    const Primitive primitive = graph_.label(node).primitive;
    if (binders_in(primitive, open) > 0) return;
    const Variables forbidden = innermost(match_.rule->metavariables[pattern.label().index].depth);
    for (size_t i = 0; i < children.size(); ++i) {
      if (i != open && ((graph_.facts(children[i]).free >> binders_in(primitive, i)) & forbidden) != 0)
        return;
    }
    goals_.push_back({&pattern.child(0), children[open]});
    match_.open_child[pattern.label().index] = open;
    match_.nodes.push_back(node);
    solve_with(pattern.label().index, node);
    match_.nodes.pop_back();
    goals_.pop_back();
  }

  void match_node(const Term& pattern, NodeId node) {
    const Label& wanted = pattern.label();
    const Label& label = graph_.label(node);
    if (label.primitive != wanted.primitive || label.index != wanted.index || label.name != wanted.name ||
        label.values != wanted.values || label.sizes.size() != wanted.sizes.size())
      return;
    const SizeValues before = match_.sizes;
    if (std::ranges::equal(wanted.sizes, label.sizes,
                           [&](const Size& a, const Size& b) { return match_size(a, b); })) {
      const std::span<const ClassId> children = graph_.children(node);
      for (size_t i = children.size(); i-- > 0;) goals_.push_back({&pattern.child(i), children[i]});
      match_.nodes.push_back(node);
      solve();
      match_.nodes.pop_back();
      goals_.resize(goals_.size() - children.size());
    }
    match_.sizes = before;
  }

  bool match_size(const Size& pattern, const Size& size) {
    const std::optional<Symbol> name = pattern.as_name();
    if (!name || !name->str().starts_with('?')) return pattern == size;
    return match_.sizes.try_emplace(*name, size).first->second == size;
  }

  const EGraph& graph_;
  Match match_;
  std::vector<Goal> goals_;
  std::vector<Match> found_;
  int steps_ = 0;
};

}  // namespace

std::vector<Match> find_matches(const EGraph& graph, const Rule& rule, ClassId root) {
  const auto may_match = [&](NodeId node) { return graph.label(node).primitive == rule.left.primitive(); };
  if (rule.left.primitive() != Primitive::Metavariable &&
      std::ranges::none_of(graph.nodes_of(root), may_match))
    return {};
  return Matcher(graph, rule, root).all();
}

}  // namespace lw::rise
