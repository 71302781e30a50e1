#include "frontend/rewrite/guided/derive_guides.h"

#include <algorithm>
#include <numeric>
#include <ranges>
#include <utility>

namespace lw::rise {
namespace {

using Loops = std::vector<Nest::Loop>;

/// With plain maps and folds in place of parallel, unrolled and vector ones.
TermSketch unannotated(TermSketch sketch) {
  for (TermSketch& part : sketch.parts) part = unannotated(std::move(part));
  if (const TermSketch* loop = as_loop(sketch); loop != nullptr && loop->length == 1)
    return loop->parts.front();
  if (sketch.length) sketch.primitive = is_fold(sketch.primitive) ? Primitive::ReduceSeq : Primitive::Map;
  return sketch;
}

bool stores(const TermSketch& sketch) {
  return sketch.primitive == Primitive::ToMem || std::ranges::any_of(sketch.parts, stores);
}

/// Finds which loop of a nest each loop of the goal is a part of.
class Origins {
 public:
  /// With `lanes_reduce`, the goal's last loop is a map over the partial results of a fold.
  Origins(const Loops& nest, const Loops& goal, bool lanes_reduce)
      : nest_(nest), goal_(goal), lanes_reduce_(lanes_reduce), products_(nest.size(), 1) {}

  std::optional<std::vector<size_t>> find() && {
    return extend() ? std::optional(std::move(origins_)) : std::nullopt;
  }

 private:
  bool extend() {
    constexpr int kMostTries = 200'000;
    if (origins_.size() == goal_.size())
      return std::ranges::equal(products_, nest_, {}, {}, &Nest::Loop::length);
    const Nest::Loop& part = goal_[origins_.size()];
    const auto is_named_by = [&](const Nest::Loop& loop) {
      return part.length.shares_name_with(loop.length);
    };
    const bool is_tile = std::ranges::none_of(nest_, is_named_by);
    const bool reduces = is_fold(part.primitive) || (lanes_reduce_ && &part == &goal_.back());
    for (size_t origin = 0; origin < nest_.size() && ++tries_ < kMostTries; ++origin) {
      if (reduces != is_fold(nest_[origin].primitive) || !(is_tile || is_named_by(nest_[origin]))) continue;
      const Size before = std::exchange(products_[origin], products_[origin] * part.length);
      origins_.push_back(origin);
      if (extend()) return true;
      origins_.pop_back();
      products_[origin] = before;
    }
    return false;
  }

  const Loops& nest_;
  const Loops& goal_;
  bool lanes_reduce_;
  std::vector<Size> products_;
  std::vector<size_t> origins_;
  int tries_ = 0;
};

}  // namespace

std::vector<TermSketch> derive_guides(const std::vector<Nest>& nests, const TermSketch& goal) {
  const TermSketch plain = unannotated(goal);
  Loops wanted;
  const TermSketch* innermost = &plain;
  for (; const TermSketch* loop = as_loop(*innermost); innermost = &loop->parts.front())
    wanted.push_back({loop->primitive, loop->length.value_or(1)});

  for (const Nest& nest : nests) {
    std::optional<std::vector<size_t>> origins = Origins(nest.loops, wanted, false).find();
    if (!origins) origins = Origins(nest.loops, wanted, true).find();
    if (!origins) continue;
    std::vector<size_t> order(wanted.size());
    std::iota(order.begin(), order.end(), 0);
    std::ranges::stable_sort(order, {}, [&](size_t part) { return (*origins)[part]; });

    std::vector<TermSketch> guides;
    const auto add = [&](TermSketch guide) {
      const std::string text = to_text(guide);
      if (text != to_text(goal) && (guides.empty() || text != to_text(guides.back())))
        guides.push_back(std::move(guide));
    };
    const auto add_nest = [&] {
      TermSketch guide = *innermost;
      for (const size_t part : std::views::reverse(order))
        guide = contains_loop(wanted[part].primitive, wanted[part].length, std::move(guide));
      add(std::move(guide));
    };
    add_nest();
    for (auto place = order.begin(); place != order.end(); ++place) {
      const auto moved = std::ranges::min_element(place, order.end());
      std::rotate(place, moved, moved + 1);
      add_nest();
    }
    if (stores(goal)) add(plain);
    return guides;
  }
  return {};
}

}  // namespace lw::rise
