#include "session/model/declared_plans.h"
#include <algorithm>
#include <deque>
#include "session/model/binding.h"
#include "support/base/error.h"
#include "support/base/interrupt.h"

namespace lw::model {
namespace {

constexpr size_t kMostPlans = 8;
constexpr size_t kMostImports = 48;
/// A longer range has so many values tried at each end, and twice as many in between.
constexpr int64_t kValuesTriedAtEachEnd = 1 << 11;

ShapeRange declared_range(const Model& model, const Options& options) {
  const std::vector<Variations> variations = input_variations(model, options);
  std::vector<const Variations*> inputs(variations.size());
  std::ranges::transform(variations, inputs.begin(), [](const Variations& each) { return &each; });
  return guess_range(key_of(bind_shapes(model, options, {})), {}, {inputs, {}}, Room::Modest);
}

ModelPlan exact_plan(const Model& model, const ShapeKey& key) {
  return model.plan(key.shapes(), {}, graph::PlanMode::Optimised);
}

/// An import makes the same decisions at all sizes of which its assumptions hold. So one import tells of all
/// those sizes, whether it succeeds or not.
class Cover {
 public:
  Cover(const Model& model, ShapeRange whole, ModelPlan typical) : model_(model), whole_(std::move(whole)) {
    plans.push_back({whole_.example(), std::move(typical)});
    if (!whole_.is_worth_having()) return;
    centres_.assign(3, whole_.example_slots());
    for (const auto& [number, slot] : whole_.slots()) {
      centres_[1][number] = slot.size.arg(1).value().integer();
      centres_[2][number] = slot.size.arg(2).value().integer();
    }
    if (whole_.slots().size() == 1) centres_.resize(1);
    // Varying one size at a time, around the corners and each plan's example, also finds the combinations.
    while (!centres_.empty()) {
      const Shape centre = centres_.front();
      centres_.pop_front();
      for (const auto& [number, slot] : whole_.slots()) vary(centre, number, slot.size);
    }
  }

  std::vector<DeclaredPlan> plans;
  /// Whether no size has been found that needs one plan too many.
  bool is_whole = true;

 private:
  void vary(Shape slots, size_t number, const Expr& size) {
    const int64_t least = size.arg(1).value().integer();
    const int64_t most = size.arg(2).value().integer();
    // From the largest down, since a plan for a large size is more likely to serve others.
    const int64_t stride = ((most - least) / (4 * kValuesTriedAtEachEnd)) | 1;
    for (int64_t value = most; value >= least && is_whole && imported_.size() < kMostImports;) {
      slots[number] = value;
      if (!is_known(slots)) add(slots);
      const bool is_between =
          most - value >= kValuesTriedAtEachEnd && value - stride >= least + kValuesTriedAtEachEnd;
      value -= is_between ? stride : 1;
    }
  }

  [[nodiscard]] bool is_known(const Shape& slots) const {
    const ShapeKey key{whole_.example().ranks, shape_at(whole_.formulas(), slots)};
    const auto serves = [&](const DeclaredPlan& each) {
      return each.plan.range ? each.plan.range->slots_for(key).has_value() : each.example == key;
    };
    const auto all_hold = [&](const std::vector<graph::Assumption>& assumptions) {
      return std::ranges::all_of(
          assumptions, [&](const graph::Assumption& each) { return value_at(each.condition, slots) != 0; });
    };
    return std::ranges::any_of(plans, serves) || std::ranges::any_of(imported_, all_hold);
  }

  void add(const Shape& slots) {
    stop_if_interrupted();
    const ShapeRange range = whole_.around(slots);
    try {
      imported_.push_back(model_.assumptions_at(range));
    } catch (const importer::RefusedSizes& refusal) {
      imported_.push_back(refusal.assumptions);
      return;
    }
    is_whole = plans.size() < kMostPlans;
    if (!is_whole) return;
    try {
      plans.push_back({range.example(), model_.open_plan(range)});
    } catch (const Error&) {
      plans.push_back({range.example(), exact_plan(model_, range.example())});
    }
    if (whole_.slots().size() > 1) centres_.push_back(slots);
  }

  const Model& model_;
  ShapeRange whole_;
  /// Those that are still to be varied.
  std::deque<Shape> centres_;
  std::vector<std::vector<graph::Assumption>> imported_;
};

}  // namespace

ModelPlan typical_plan(const Model& model, const Options& options) {
  const ShapeRange range = declared_range(model, options);
  if (!range.is_worth_having()) return exact_plan(model, range.example());
  try {
    return model.open_plan(range);
  } catch (const importer::RefusedSizes& refusal) {
    if (refusal.assumptions.empty()) throw;
    std::vector<std::string> sizes;
    for (const auto& [number, slot] : range.slots())
      sizes.push_back(fmt::format("{}={}", slot.name, range.example_slots()[number]));
    const bool is_guessed =
        std::ranges::any_of(options.ranges, [](const auto& given) { return given.second.typical == 0; });
    fail("{}; this is at the typical size {}{}", refusal.what(), fmt::join(sizes, ", "),
         is_guessed ? ", and a range may name another as in LEAST..TYPICAL..MOST" : "");
  }
}

std::vector<DeclaredPlan> declared_plans(const Model& model, const Options& options, Gaps gaps) {
  Cover cover(model, declared_range(model, options), typical_plan(model, options));
  if (!cover.is_whole && gaps == Gaps::Refused)
    fail("the sizes in these ranges need more than {} versions of the code; give narrower ranges",
         kMostPlans);
  return std::move(cover.plans);
}

}  // namespace lw::model
