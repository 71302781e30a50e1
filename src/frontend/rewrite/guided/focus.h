#pragma once

#include <set>

#include "frontend/rewrite/egraph/rule.h"
#include "frontend/rewrite/guided/term_sketch.h"

namespace lw::rise {

struct Guide {
  TermSketch sketch;
  /// Rules and groups to use as well, by name, wherever they match.
  std::vector<std::string> extra_rules;
  /// For plain saturation, in which the sketch gives rules their sizes but not their places.
  bool is_plain = false;
};

/// Which rules a sketch calls for, and where. The laws hold everywhere, but used everywhere they bury the
/// graph in loops of lengths and orders that the sketch has no place for.
class Focus {
 public:
  explicit Focus(const Guide& guide);

  [[nodiscard]] bool uses(const Rule& rule, int iteration) const;
  /// The match once for each size that its rule should be given; none if it leads away from the sketch.
  [[nodiscard]] std::vector<Match> admit(const EGraph& graph, Match match) const;

 private:
  /// Whether it is a fold, and its length.
  using Loop = std::pair<bool, Size>;

  void gather(const TermSketch& sketch, std::vector<Loop> around);
  void gather_splits();
  [[nodiscard]] std::set<Size> sizes_for(const EGraph& graph, const Match& match) const;
  [[nodiscard]] bool is_extra(const Rule& rule) const;
  [[nodiscard]] bool leads_on(const EGraph& graph, const Match& match) const;

  std::vector<std::string> extra_;
  bool is_plain_;
  std::set<std::pair<Primitive, Size>> loops_;
  std::multiset<Loop> lengths_;
  /// The first lies somewhere around the second.
  std::set<std::pair<Loop, Loop>> orders_;
  /// By what to split a loop, so that both parts can become loops of the sketch.
  std::map<Loop, std::set<Size>> splits_;
  /// The elements of each array that is to be stored; 0 if the sketch does not say.
  std::set<Size> stored_;
  bool needs_algebra_ = false;
};

}  // namespace lw::rise
