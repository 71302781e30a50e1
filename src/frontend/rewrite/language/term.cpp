#include "frontend/rewrite/language/term.h"

#include <algorithm>

#include "support/base/error.h"

namespace lw::rise {

size_t Label::hash() const {
  size_t hash =
      mixed(mixed(mixed(static_cast<size_t>(primitive), type.hash()), index), std::hash<Symbol>()(name));
  for (const Size& size : sizes) hash = mixed(hash, size.hash());
  for (const double value : values) hash = mixed(hash, std::hash<double>()(value));
  return hash;
}

Label variable(size_t index, Type type) {
  if (index >= kMostBinders)
    fail("functions are nested deeper than the limit of {} parameters", kMostBinders - 1);
  return {.primitive = Primitive::Variable, .type = std::move(type), .index = index};
}

Facts Facts::of(const Label& label, std::span<const Facts> children) {
  Facts facts{.computes = does_work(label.primitive)};
  if (label.primitive == Primitive::Variable) facts.free = Variables{1} << label.index;
  for (size_t i = 0; i < children.size(); ++i) {
    facts.free |= children[i].free >> binders_in(label.primitive, i);
    facts.computes = facts.computes || (children[i].computes && label.primitive != Primitive::ToMem);
    facts.nodes = std::min(facts.nodes + children[i].nodes, size_t{1} << 40U);
  }
  return facts;
}

Term::Term(Label label, std::vector<Term> children) {
  Node node{.label = std::move(label), .children = std::move(children)};
  node.hash = node.label.hash();
  std::vector<Facts> facts;
  facts.reserve(node.children.size());
  for (const Term& child : node.children) {
    facts.push_back(child.facts());
    node.hash = mixed(node.hash, child.hash());
    node.depth = std::max(node.depth, child.node_->depth + 1);
  }
  node.facts = Facts::of(node.label, facts);
  if (node.facts.nodes > kMostTermNodes) fail("the term has more nodes than the limit of {}", kMostTermNodes);
  if (node.depth > kMostTermDepth) fail("the term is nested deeper than the limit of {}", kMostTermDepth);
  node_ = std::make_shared<const Node>(std::move(node));
}

bool Term::any(const std::function<bool(const Term&)>& test) const {
  return test(*this) || std::ranges::any_of(children(), [&](const Term& child) { return child.any(test); });
}

bool operator==(const Term& a, const Term& b) {
  return a.node_ == b.node_ ||
         (a.hash() == b.hash() && a.label() == b.label() && a.children() == b.children());
}

}  // namespace lw::rise
