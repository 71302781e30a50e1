#include "frontend/rewrite/guided/focus.h"

#include <algorithm>
#include <numeric>

namespace lw::rise {
namespace {

/// Of the levels that one loop is split into.
constexpr size_t kMostLevels = 5;
constexpr size_t kMostSplits = 20'000;

Size product_of(const std::vector<Size>& lengths) {
  return std::accumulate(lengths.begin(), lengths.end(), Size(1), std::multiplies());
}

Size elements_stored(const TermSketch& to_mem) {
  if (to_mem.type.has_elements()) return product_of(to_mem.type.lengths());
  std::vector<Size> lengths;
  for (const TermSketch* loop = as_loop(to_mem.parts.front()); loop != nullptr;
       loop = as_loop(loop->parts.front())) {
    if (is_map(loop->primitive)) lengths.push_back(loop->length.value_or(1));
  }
  return lengths.empty() ? 0 : product_of(lengths);
}

/// Nothing unless it is a loop that does work.
std::optional<std::pair<bool, Size>> loop_at(const EGraph& graph, NodeId node) {
  const Primitive primitive = graph.label(node).primitive;
  if (!is_loop(primitive) || (is_map(primitive) && !graph.facts(graph.children(node).front()).computes))
    return std::nullopt;
  return {{is_fold(primitive), graph.type(graph.children(node).back()).length()}};
}

}  // namespace

Focus::Focus(const Guide& guide) : extra_(guide.extra_rules), is_plain_(guide.is_plain) {
  gather(guide.sketch, {});
  gather_splits();
}

void Focus::gather(const TermSketch& sketch, std::vector<Loop> around) {
  const bool is_node = sketch.kind == TermSketch::Kind::Node;
  if (is_node && sketch.primitive == Primitive::ToMem) {
    stored_.insert(elements_stored(sketch));
    around.clear();
  }
  needs_algebra_ = needs_algebra_ ||
                   (is_node && sketch.primitive >= Primitive::Split && sketch.primitive < Primitive::Add);
  if (!sketch.length) {
    if (is_node && is_loop(sketch.primitive)) loops_.emplace(sketch.primitive, 0);
    for (const TermSketch& part : sketch.parts) gather(part, around);
    return;
  }
  const Loop loop{is_fold(sketch.primitive), *sketch.length};
  loops_.emplace(sketch.primitive, loop.second);
  if (loop.second != 1) lengths_.insert(loop);
  for (const Loop& outer : around) orders_.emplace(outer, loop);
  gather(sketch.parts.back(), {});
  around.push_back(loop);
  gather(sketch.parts.front(), around);
}

void Focus::gather_splits() {
  for (const bool fold : {false, true}) {
    std::vector<Size> lengths;
    for (const Loop& loop : lengths_) {
      if (loop.first == fold) lengths.push_back(loop.second);
    }
    // An outer loop is peeled off at a time: what is left is a product of others.
    size_t tried = 0;
    const auto extend = [&](const auto& self, size_t outer, const Size& inner, size_t from,
                            size_t levels) -> void {
      if (levels > 1) splits_[{fold, lengths[outer] * inner}].insert(inner);
      for (size_t i = from; i < lengths.size() && levels < kMostLevels && ++tried < kMostSplits; ++i) {
        if (i != outer) self(self, outer, inner * lengths[i], i + 1, levels + 1);
      }
    };
    for (size_t outer = 0; outer < lengths.size(); ++outer) extend(extend, outer, 1, 0, 1);
  }
}

bool Focus::is_extra(const Rule& rule) const {
  return std::ranges::any_of(
      extra_, [&](const std::string& name) { return name == rule.name || group_named(name) == rule.group; });
}

bool Focus::uses(const Rule& rule, int iteration) const {
  if (is_extra(rule)) return true;
  switch (rule.group) {
    // What matches anything would go on to store its own copies.
    case Group::Store:
      return !stored_.empty() && (iteration == 0 || rule.left.primitive() != Primitive::Metavariable);
    case Group::Algebra:
    case Group::Tidy: return needs_algebra_;
    default: return true;
  }
}

bool Focus::leads_on(const EGraph& graph, const Match& match) const {
  const Rule& rule = *match.rule;
  if (rule.group == Group::Store && match.nodes.empty())
    return stored_.contains(0) || stored_.contains(product_of(graph.type(match.root).lengths()));
  if (is_plain_ || (rule.group != Group::Interchange && rule.group != Group::Annotate)) return true;
  const std::optional<Loop> outer = loop_at(graph, match.nodes.front());
  if (!outer) return false;
  if (rule.group == Group::Annotate) {
    const Primitive result = rule.right.primitive();
    return loops_.contains({result, outer->second}) || loops_.contains({result, 0});
  }
  // A view between two loops, or round what is stored, is in the way.
  if (rule.left.child(0).primitive() == Primitive::Metavariable)
    return !stored_.empty() ||
           std::ranges::any_of(orders_, [&](const auto& order) { return order.second == *outer; });
  const std::optional<Loop> inner = loop_at(graph, match.nodes[1]);
  return inner && *inner != *outer && orders_.contains({*inner, *outer});
}

std::set<Size> Focus::sizes_for(const EGraph& graph, const Match& match) const {
  const Group group = match.rule->group;
  const std::optional<Loop> loop = match.nodes.empty() ? std::nullopt : loop_at(graph, match.nodes.front());
  std::set<Size> sizes;
  if (!loop) {
    for (const Loop& each : group == Group::User ? lengths_ : std::multiset<Loop>())
      sizes.insert(each.second);
  } else if (group == Group::Vectorize && loop->first) {
    // The sketch has a map inside folds, and they are together as long as this fold.
    for (const auto& [outer, inner] : orders_) {
      if (!outer.first || inner.first || inner.second == 1 || !inner.second.is_product()) continue;
      const Loop rest{true, loop->second / inner.second};
      if (rest == outer || splits_.contains(rest)) sizes.insert(inner.second);
    }
  } else if (group == Group::Vectorize) {
    for (const auto& [primitive, length] : loops_) {
      if (primitive == Primitive::MapVec && length != 0 && (is_plain_ || length == loop->second))
        sizes.insert(length);
    }
  } else if (loop->first && match.rule->right.primitive() == Primitive::ReduceSeq &&
             match.rule->right.child(2).primitive() == Primitive::Map) {
    // The rule makes a map over parts of the fold, and the sketch has such a map round such a part.
    for (const auto& [outer, inner] : orders_) {
      if (outer.first || !inner.first || !outer.second.is_product()) continue;
      const Loop part{true, loop->second / outer.second};
      if (part == inner || splits_.contains(part)) sizes.insert(part.second);
    }
  } else if (const auto found = splits_.find(*loop); found != splits_.end()) {
    sizes = found->second;
  }
  return sizes;
}

std::vector<Match> Focus::admit(const EGraph& graph, Match match) const {
  const Rule& rule = *match.rule;
  if (!is_extra(rule) && !leads_on(graph, match)) return {};
  if (!rule.open_size) return {std::move(match)};
  std::vector<Match> matches;
  for (const Size& size : sizes_for(graph, match)) matches.emplace_back(match).sizes[*rule.open_size] = size;
  return matches;
}

}  // namespace lw::rise
