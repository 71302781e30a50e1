#pragma once

#include <array>
#include <deque>
#include <unordered_map>
#include <vector>

#include "frontend/rewrite/language/term.h"

namespace lw::rise {

using ClassId = std::uint32_t;
using NodeId = std::uint32_t;

/// Classes of equal terms. The terms of a class have one type and the same free variables, so any of them
/// may stand wherever another does. Until the first merge, it is simply a store of terms.
class EGraph {
 public:
  ClassId add(const Term& term);
  ClassId add(const Label& label, std::span<const ClassId> children = {});
  /// A node with the label of another, which spares looking that up.
  ClassId add_like(NodeId node, std::span<const ClassId> children);

  /// Returns whether they were apart. What follows from it waits for `rebuild`, as searching the graph must.
  bool merge(ClassId a, ClassId b);
  /// Merges the nodes whose children have become equal, and brings the classes' facts up to date.
  void rebuild();

  [[nodiscard]] ClassId find(ClassId id) const;
  [[nodiscard]] std::vector<ClassId> classes() const;
  [[nodiscard]] const std::vector<NodeId>& nodes_of(ClassId id) const { return classes_[find(id)].nodes; }
  [[nodiscard]] const std::vector<NodeId>& parents_of(ClassId id) const { return classes_[find(id)].parents; }
  [[nodiscard]] const Type& type(ClassId id) const { return label(smallest(id)).type; }
  /// `nodes` is of its smallest term, and `computes` of any.
  [[nodiscard]] const Facts& facts(ClassId id) const { return classes_[find(id)].facts; }
  [[nodiscard]] NodeId smallest(ClassId id) const { return classes_[find(id)].smallest; }
  [[nodiscard]] Term smallest_term(ClassId id, size_t depth = 0) const;

  [[nodiscard]] const Label& label(NodeId node) const { return *labels_[nodes_[node].key.label]; }
  [[nodiscard]] std::span<const ClassId> children(NodeId node) const {
    return {nodes_[node].key.children.data(), nodes_[node].arity};
  }
  [[nodiscard]] ClassId class_of(NodeId node) const { return find(node); }

  [[nodiscard]] size_t node_count() const { return known_.size(); }
  [[nodiscard]] size_t class_count() const { return class_count_; }
  /// Every id is below this.
  [[nodiscard]] size_t ids() const { return nodes_.size(); }
  /// An estimate of the memory that it holds.
  [[nodiscard]] size_t bytes() const;

 private:
  struct Key {
    std::uint32_t label;
    std::array<ClassId, kMostChildren> children{};
    friend bool operator==(const Key&, const Key&) = default;
  };
  struct KeyHash {
    size_t operator()(const Key& key) const;
  };
  struct Node {
    Key key;
    std::uint8_t arity;
    /// It has become equal to another node, which stands for it.
    bool is_duplicate = false;
  };
  struct Class {
    std::vector<NodeId> nodes;
    std::vector<NodeId> parents;
    Facts facts;
    NodeId smallest;
  };

  ClassId add_node(std::uint32_t label, std::span<const ClassId> children);
  [[nodiscard]] Facts facts_of(NodeId node) const;
  /// Tells a class of one more term, and queues its parents if that is news.
  void learn(ClassId id, const Facts& facts, NodeId node);
  void repair(NodeId id);

  std::unordered_map<Label, std::uint32_t> label_numbers_;
  std::vector<const Label*> labels_;
  // A node starts out in the class of its own id. Deques keep references good while they grow.
  std::deque<Node> nodes_;
  std::deque<Class> classes_;
  mutable std::vector<ClassId> leaders_;
  std::unordered_map<Key, NodeId, KeyHash> known_;
  std::vector<NodeId> stale_;
  size_t class_count_ = 0;
};

}  // namespace lw::rise
