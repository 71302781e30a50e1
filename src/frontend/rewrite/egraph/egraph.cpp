#include "frontend/rewrite/egraph/egraph.h"

#include <algorithm>
#include <utility>

#include "support/base/error.h"

namespace lw::rise {

size_t EGraph::KeyHash::operator()(const Key& key) const {
  size_t hash = key.label;
  for (const ClassId child : key.children) hash = mixed(hash << 1U, child);
  return hash;
}

ClassId EGraph::add(const Term& term) {
  std::vector<ClassId> children;
  children.reserve(term.children().size());
  for (const Term& child : term.children()) children.push_back(add(child));
  return add(term.label(), children);
}

ClassId EGraph::add(const Label& label, std::span<const ClassId> children) {
  const auto [entry, is_new] = label_numbers_.try_emplace(label, labels_.size());
  if (is_new) labels_.push_back(&entry->first);
  return add_node(entry->second, children);
}

ClassId EGraph::add_like(NodeId node, std::span<const ClassId> children) {
  return add_node(nodes_[node].key.label, children);
}

ClassId EGraph::add_node(std::uint32_t label, std::span<const ClassId> children) {
  Key key{label};
  std::ranges::transform(children, key.children.begin(), [&](ClassId child) { return find(child); });
  const auto id = static_cast<NodeId>(nodes_.size());
  const auto [entry, is_new] = known_.try_emplace(key, id);
  if (!is_new) return find(entry->second);
  nodes_.push_back({key, static_cast<std::uint8_t>(children.size())});
  leaders_.push_back(id);
  classes_.push_back({.nodes = {id}, .facts = facts_of(id), .smallest = id});
  for (const ClassId child : this->children(id)) classes_[child].parents.push_back(id);
  ++class_count_;
  return id;
}

Facts EGraph::facts_of(NodeId node) const {
  std::array<Facts, kMostChildren> below;
  std::ranges::transform(children(node), below.begin(), [&](ClassId child) { return facts(child); });
  return Facts::of(label(node), std::span(below).first(children(node).size()));
}

ClassId EGraph::find(ClassId id) const {
  while (leaders_[id] != id) id = leaders_[id] = leaders_[leaders_[id]];
  return id;
}

std::vector<ClassId> EGraph::classes() const {
  std::vector<ClassId> all;
  all.reserve(class_count_);
  for (ClassId id = 0; id < leaders_.size(); ++id) {
    if (leaders_[id] == id) all.push_back(id);
  }
  return all;
}

bool EGraph::merge(ClassId a, ClassId b) {
  a = find(a);
  b = find(b);
  if (a == b) return false;
  invariant(type(a) == type(b) && facts(a).free == facts(b).free, "equal terms can stand for each other");
  if (classes_[a].parents.size() < classes_[b].parents.size()) std::swap(a, b);
  const Class absorbed = std::move(classes_[b]);
  leaders_[b] = a;
  --class_count_;
  learn(a, absorbed.facts, absorbed.smallest);
  Class& kept = classes_[a];
  kept.nodes.insert(kept.nodes.end(), absorbed.nodes.begin(), absorbed.nodes.end());
  kept.parents.insert(kept.parents.end(), absorbed.parents.begin(), absorbed.parents.end());
  stale_.insert(stale_.end(), absorbed.parents.begin(), absorbed.parents.end());
  return true;
}

void EGraph::learn(ClassId id, const Facts& facts, NodeId node) {
  Class& own = classes_[id];
  const bool is_smaller = facts.nodes < own.facts.nodes;
  if (!is_smaller && (own.facts.computes || !facts.computes)) return;
  own.facts.computes = own.facts.computes || facts.computes;
  if (is_smaller) {
    own.facts.nodes = facts.nodes;
    own.smallest = node;
  }
  stale_.insert(stale_.end(), own.parents.begin(), own.parents.end());
}

void EGraph::repair(NodeId id) {
  Node& node = nodes_[id];
  if (node.is_duplicate) return;
  known_.erase(node.key);
  for (ClassId& child : std::span(node.key.children).first(node.arity)) child = find(child);
  const auto [entry, is_new] = known_.try_emplace(node.key, id);
  if (!is_new) {
    node.is_duplicate = true;
    merge(entry->second, id);
  }
  learn(find(id), facts_of(id), id);
}

void EGraph::rebuild() {
  while (!stale_.empty()) {
    std::vector<NodeId> round = std::exchange(stale_, {});
    std::ranges::sort(round);
    round.erase(std::unique(round.begin(), round.end()), round.end());
    for (const NodeId id : round) repair(id);
  }
  const auto is_duplicate = [&](NodeId id) { return nodes_[id].is_duplicate; };
  for (Class& each : classes_) {
    std::erase_if(each.nodes, is_duplicate);
    std::erase_if(each.parents, is_duplicate);
  }
}

Term EGraph::smallest_term(ClassId id, size_t depth) const {
  if (depth > kMostTermDepth) fail("the term is nested deeper than the limit of {}", kMostTermDepth);
  const NodeId node = smallest(id);
  std::vector<Term> below;
  for (const ClassId child : children(node)) below.push_back(smallest_term(child, depth + 1));
  return Term(label(node), std::move(below));
}

size_t EGraph::bytes() const {
  // With their entries in the tables, and what those keep on the heap.
  constexpr size_t kNodeBytes = 260;
  constexpr size_t kLabelBytes = 700;
  return (nodes_.size() * kNodeBytes) + (labels_.size() * kLabelBytes);
}

}  // namespace lw::rise
