#include "frontend/rewrite/guided/saturate.h"

#include <chrono>
#include <unordered_set>
#include <utility>

#include "frontend/rewrite/guided/extract.h"
#include "support/base/error.h"
#include "support/base/interrupt.h"

namespace lw::rise {
namespace {

size_t fingerprint(const Match& match) {
  size_t hash = mixed(std::hash<std::string>()(match.rule->name), match.nodes.empty() ? match.root : 0);
  for (const NodeId node : match.nodes) hash = mixed(hash, node);
  for (const std::uint32_t id : match.bound) hash = mixed(hash, id);
  for (const size_t child : match.open_child) hash = mixed(hash, child);
  for (const auto& [name, size] : match.sizes) hash = mixed(hash, size.hash());
  return hash;
}

class Search {
 public:
  Search(const Guide& guide, std::span<const Rule> rules, DType number,
         const loopwright::SearchLimits& limits)
      : guide_(guide), focus_(guide), rules_(rules), number_(number), limits_(limits) {}

  Saturation run(const Term& start) {
    const ClassId root = graph_.add(start);
    Extraction found = look(root);
    for (int iteration = 0; !found.term && record_.stop.empty(); ++iteration) {
      if (!grow(iteration) && record_.stop.empty()) record_.stop = "saturated";
      found = look(root);
    }
    record_.sketch = to_text(guide_.sketch);
    if (found.term) record_.stop = "found";
    if (!found.term) record_.unmatched = to_text(*found.unmatched);
    record_.seconds = seconds();
    return {std::move(record_), std::move(found.term)};
  }

 private:
  [[nodiscard]] double seconds() const {
    return std::chrono::duration<double>(Clock::now() - start_).count();
  }

  Extraction look(ClassId root) {
    record_.growth.push_back(
        {seconds(), static_cast<int64_t>(graph_.node_count()), static_cast<int64_t>(graph_.class_count())});
    return extract(graph_, root, guide_.sketch);
  }

  bool is_over_limit() {
    stop_if_interrupted();
    if (std::cmp_greater_equal(graph_.node_count(), limits_.nodes)) record_.stop = "node limit";
    if (std::cmp_greater_equal(graph_.bytes(), limits_.bytes)) record_.stop = "memory limit";
    if (seconds() >= limits_.seconds) record_.stop = "time limit";
    return !record_.stop.empty();
  }

  struct Equality {
    const Rule* rule;
    ClassId left;
    ClassId right;
  };

  /// Right sides are added as they are found, but join no class before all rules have searched.
  bool grow(int iteration) {
    std::vector<Equality> equalities;
    const std::vector<ClassId> classes = graph_.classes();
    for (const Rule& rule : rules_) {
      if (!focus_.uses(rule, iteration)) continue;
      for (auto id = classes.begin(); id != classes.end() && record_.stop.empty(); ++id) {
        for (Match& match : find_matches(graph_, rule, *id)) {
          if (is_over_limit()) break;
          apply(std::move(match), equalities);
        }
      }
    }
    bool has_grown = false;
    for (const auto& [rule, left, right] : equalities) {
      if (!graph_.merge(left, right)) continue;
      ++record_.rewrites[rule->name];
      has_grown = true;
    }
    graph_.rebuild();
    return has_grown;
  }

  /// A built-in rule fails only where its result would pass a limit of the language.
  std::optional<ClassId> right_side(const Match& match) {
    try {
      return instantiate(graph_, match, number_);
    } catch (const Error&) {
      if (match.rule->group == Group::User) throw;
      return std::nullopt;
    }
  }

  void apply(Match found, std::vector<Equality>& equalities) {
    if (!tried_.insert(fingerprint(found)).second) return;
    for (const Match& match : focus_.admit(graph_, std::move(found))) {
      const std::optional<ClassId> right = right_side(match);
      // A rule that drops a variable would let a class stand where that variable is not bound.
      if (right && graph_.facts(*right).free == graph_.facts(match.root).free)
        equalities.push_back({match.rule, match.root, *right});
    }
  }

  using Clock = std::chrono::steady_clock;
  Clock::time_point start_ = Clock::now();
  const Guide& guide_;
  Focus focus_;
  std::span<const Rule> rules_;
  DType number_;
  loopwright::SearchLimits limits_;
  EGraph graph_;
  std::unordered_set<size_t> tried_;
  loopwright::SearchRecord record_;
};

}  // namespace

Saturation saturate(const Term& start, const Guide& guide, std::span<const Rule> rules, DType number,
                    const loopwright::SearchLimits& limits) {
  return Search(guide, rules, number, limits).run(start);
}

}  // namespace lw::rise
