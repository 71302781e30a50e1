#include "frontend/rewrite/guided/extract.h"

#include <algorithm>
#include <limits>
#include <map>
#include <queue>

namespace lw::rise {
namespace {

using Kind = TermSketch::Kind;

constexpr size_t kNever = std::numeric_limits<size_t>::max();
constexpr std::uint32_t kHere = std::numeric_limits<std::uint32_t>::max();

/// The cheapest way for a class to satisfy one part of a sketch.
struct Choice {
  size_t cost = kNever;
  NodeId node = 0;
  /// The alternative that is taken, or the child that holds what is contained.
  std::uint32_t way = kHere;
};

/// Few classes satisfy a part, so only those are listed. Their order settles ties.
using ChoiceByClass = std::map<ClassId, Choice>;

class Extractor {
 public:
  explicit Extractor(const EGraph& graph) : graph_(graph) {}

  Extraction run(ClassId root, const TermSketch& sketch) {
    fill(sketch);
    if (cost(sketch, root) == kNever) return {.unmatched = &blame(sketch)};
    return {term(sketch, root)};
  }

 private:
  static bool takes_all(const TermSketch& sketch) {
    return sketch.kind == Kind::Any && sketch.type.is(Type::Kind::Unknown);
  }

  [[nodiscard]] size_t cost(const TermSketch& sketch, ClassId id) const {
    if (takes_all(sketch)) return graph_.facts(id).nodes;
    const ChoiceByClass& table = tables_.at(&sketch);
    const auto found = table.find(graph_.find(id));
    return found == table.end() ? kNever : found->second.cost;
  }

  [[nodiscard]] bool has_type(const TermSketch& sketch, ClassId id) const {
    return sketch.type.is(Type::Kind::Unknown) || sketch.type == graph_.type(id);
  }

  static bool offer(ChoiceByClass& table, ClassId id, const Choice& choice) {
    if (choice.cost == kNever || choice.cost >= table[id].cost) return false;
    table[id] = choice;
    return true;
  }

  void fill(const TermSketch& sketch) {
    if (takes_all(sketch)) return;
    for (const TermSketch& part : sketch.parts) fill(part);
    ChoiceByClass& table = ways_[&sketch];
    for (const ClassId id : classes_) {
      if (sketch.kind == Kind::Any) offer(table, id, {graph_.facts(id).nodes});
      if (sketch.kind == Kind::Contains) offer(table, id, {cost(sketch.parts.front(), id)});
      for (std::uint32_t i = 0; sketch.kind == Kind::Or && i < sketch.parts.size(); ++i)
        offer(table, id, {.cost = cost(sketch.parts[i], id), .way = i});
      if (sketch.kind != Kind::Node) continue;
      for (const NodeId node : graph_.nodes_of(id)) offer(table, id, {cost_as_node(sketch, node), node});
    }
    if (sketch.kind == Kind::Contains) spread_to_parents(table);
    ChoiceByClass& typed = tables_[&sketch] = table;
    std::erase_if(typed, [&](const auto& entry) { return !has_type(sketch, entry.first); });
  }

  [[nodiscard]] size_t cost_as_node(const TermSketch& sketch, NodeId node) const {
    const Label& label = graph_.label(node);
    const std::span<const ClassId> children = graph_.children(node);
    const auto fits = [](const std::optional<Size>& wanted, const Size& size) {
      return !wanted || *wanted == size;
    };
    if (label.primitive != sketch.primitive || label.name != sketch.input ||
        !std::ranges::equal(sketch.sizes, label.sizes, fits))
      return kNever;
    if (sketch.length && (*sketch.length != graph_.type(children.back()).length() ||
                          (is_map(label.primitive) && !graph_.facts(children.front()).computes)))
      return kNever;
    size_t total = 1;
    for (size_t i = 0; i < children.size(); ++i) {
      const size_t part = cost(sketch.parts[i], children[i]);
      if (part == kNever) return kNever;
      total += part;
    }
    return total;
  }

  /// Dijkstra's algorithm. Costs rise strictly toward the root, so no choice leads round a cycle.
  void spread_to_parents(ChoiceByClass& table) const {
    using Entry = std::pair<size_t, ClassId>;
    std::priority_queue<Entry, std::vector<Entry>, std::greater<>> queue;
    for (const auto& [id, choice] : table) queue.emplace(choice.cost, id);
    while (!queue.empty()) {
      const auto [own, id] = queue.top();
      queue.pop();
      if (own > table[id].cost) continue;
      for (const NodeId parent : graph_.parents_of(id)) {
        const std::span<const ClassId> children = graph_.children(parent);
        Choice choice{own + 1, parent};
        for (std::uint32_t i = 0; i < children.size(); ++i) {
          if (choice.way == kHere && graph_.find(children[i]) == id) {
            choice.way = i;
          } else {
            choice.cost += graph_.facts(children[i]).nodes;
          }
        }
        if (offer(table, graph_.class_of(parent), choice))
          queue.emplace(choice.cost, graph_.class_of(parent));
      }
    }
  }

  [[nodiscard]] Term term(const TermSketch& sketch, ClassId id) const {
    if (sketch.kind == Kind::Any) return graph_.smallest_term(id);
    const Choice& choice = ways_.at(&sketch).at(graph_.find(id));
    if (sketch.kind == Kind::Or) return term(sketch.parts[choice.way], id);
    if (sketch.kind == Kind::Contains && choice.way == kHere) return term(sketch.parts.front(), id);
    std::vector<Term> children;
    for (const ClassId child : graph_.children(choice.node)) {
      const size_t i = children.size();
      if (sketch.kind == Kind::Node) {
        children.push_back(term(sketch.parts[i], child));
      } else {
        children.push_back(i == choice.way ? term(sketch, child) : graph_.smallest_term(child));
      }
    }
    return Term(graph_.label(choice.node), std::move(children));
  }

  [[nodiscard]] const TermSketch& blame(const TermSketch& sketch) const {
    if (sketch.kind == Kind::Or) return sketch;
    for (const TermSketch& part : sketch.parts) {
      if (!takes_all(part) && tables_.at(&part).empty()) return blame(part);
    }
    return sketch;
  }

  const EGraph& graph_;
  std::vector<ClassId> classes_ = graph_.classes();
  /// Before the part's type is asked for, since what is contained may be reached through other types.
  std::map<const TermSketch*, ChoiceByClass> ways_;
  std::map<const TermSketch*, ChoiceByClass> tables_;
};

}  // namespace

Extraction extract(const EGraph& graph, ClassId root, const TermSketch& sketch) {
  return Extractor(graph).run(root, sketch);
}

bool satisfies(const Term& term, const TermSketch& sketch) {
  EGraph graph;
  const ClassId root = graph.add(term);
  return extract(graph, root, sketch).term.has_value();
}

}  // namespace lw::rise
