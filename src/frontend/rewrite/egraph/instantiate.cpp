#include <algorithm>
#include <utility>

#include "frontend/rewrite/egraph/rule.h"
#include "frontend/rewrite/egraph/substitute.h"
#include "frontend/rewrite/language/typing.h"

namespace lw::rise {
namespace {

class Builder {
 public:
  Builder(EGraph& graph, const Match& match, DType number) : graph_(graph), match_(match), number_(number) {}

  ClassId build(const Term& pattern) {
    Label label = pattern.label();
    switch (label.primitive) {
      case Primitive::Input: return graph_.add(pattern);
      case Primitive::Variable:
        return graph_.add(variable(label.index, bound_[bound_.size() - 1 - label.index]));
      case Primitive::Metavariable: return applied(pattern);
      default: break;
    }
    for (Size& size : label.sizes) size = size.with(match_.sizes);
    // The data comes first, since it gives the function's parameters their types.
    const size_t binders = info(label.primitive).binders;
    std::vector<ClassId> children;
    for (size_t i = binders > 0 ? 1 : 0; i < pattern.children().size(); ++i)
      children.push_back(build(pattern.child(i)));
    if (binders > 0) {
      for (Type& type : parameter_types(label, types_of(children))) bound_.push_back(std::move(type));
      children.insert(children.begin(), build(pattern.child(0)));
      bound_.resize(bound_.size() - binders);
    }
    label.type = result_type(label, types_of(children), number_);
    return graph_.add(label, children);
  }

 private:
  [[nodiscard]] std::vector<Type> types_of(const std::vector<ClassId>& ids) const {
    std::vector<Type> types(ids.size());
    std::ranges::transform(ids, types.begin(), [&](ClassId id) { return graph_.type(id); });
    return types;
  }

  ClassId applied(const Term& pattern) {
    const Metavariable& metavariable = match_.rule->metavariables[pattern.label().index];
    const std::uint32_t matched = match_.bound[pattern.label().index];
    std::vector<std::optional<ClassId>> values(metavariable.depth);
    for (size_t i = 0; i < metavariable.parameters.size(); ++i) {
      const size_t index = metavariable.parameters[i];
      const ClassId value = build(pattern.child(i));
      if (const Type* wanted = type_of_variable(matched, index)) check_argument(metavariable, *wanted, value);
      values[index] = value;
    }
    Substitution substitution(graph_, std::move(values), bound_.size());
    if (!metavariable.is_primitive) return substitution.apply(matched);

    std::vector<ClassId> children(graph_.children(matched).begin(), graph_.children(matched).end());
    for (size_t i = 0; i < children.size(); ++i) {
      if (i != match_.open_child[pattern.label().index]) {
        children[i] = substitution.apply(children[i], binders_in(graph_.label(matched).primitive, i));
        continue;
      }
      const ClassId argument = build(pattern.child(0));
      check_argument(metavariable, graph_.type(std::exchange(children[i], argument)), argument);
    }
    return graph_.add_like(matched, children);
  }

  /// Null if the class does not use it.
  [[nodiscard]] const Type* type_of_variable(ClassId id, size_t index) const {
    if (index >= kMostBinders || ((graph_.facts(id).free >> index) & 1U) == 0) return nullptr;
    const NodeId node = graph_.smallest(id);
    const Label& label = graph_.label(node);
    const Type* found = label.primitive == Primitive::Variable ? &label.type : nullptr;
    for (size_t i = 0; found == nullptr && i < graph_.children(node).size(); ++i)
      found = type_of_variable(graph_.children(node)[i], index + binders_in(label.primitive, i));
    return found;
  }

  void check_argument(const Metavariable& metavariable, const Type& wanted, ClassId given) const {
    if (graph_.type(given) != wanted)
      fail("{} needs {}, not {}", metavariable.name, wanted.text(), graph_.type(given).text());
  }

  EGraph& graph_;
  const Match& match_;
  DType number_;
  /// The types of the variables that the right side binds here, outermost first.
  std::vector<Type> bound_;
};

}  // namespace

std::optional<ClassId> instantiate(EGraph& graph, Match match, DType number) {
  const Rule& rule = *match.rule;
  try {
    for (const Condition& condition : rule.conditions) {
      if (!condition.holds(graph, condition, match)) return std::nullopt;
    }
    const ClassId right = Builder(graph, match, number).build(rule.right);
    if (graph.type(right) != graph.type(match.root))
      fail("it turns {} into {}", graph.type(match.root).text(), graph.type(right).text());
    return right;
  } catch (const Error& error) {
    fail("cannot apply the rule {}: {}", rule.name, error.what());
  }
}

}  // namespace lw::rise
