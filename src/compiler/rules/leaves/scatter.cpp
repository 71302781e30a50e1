// Puts a scatter's updates outermost. Lowering then visits only the element that each names (pin_loops.cpp).
//
//   for bin:                                     =>  for k:
//     for k: H[bin] += (bin == I[k] ? X[k] : 0)        for bin: H[bin] += (bin == I[k] ? X[k] : 0)

#include <algorithm>

#include "compiler/ir/masks.h"
#include "compiler/rules/access.h"
#include "compiler/rules/leaves/stream_plan.h"
#include "compiler/rules/threads.h"

namespace lw::rules {
namespace {

constexpr int64_t kVectorsOfSlice = 4;

class ScatterLeaf : public Leaf {
 public:
  ScatterLeaf(const Draft& draft, const StageView& view, std::vector<Axis> scattered)
      : target_(draft.target()),
        stage_(view.stage),
        lanes_(draft.lanes(stage_)),
        scattered_(std::move(scattered)),
        batch_(without(stage_.axes, scattered_)),
        update_(arithmetic_of_term(stage_, 1)) {
    std::erase_if(batch_,
                  [&](const Axis& axis) { return !mentions(stage_.values.front().arg(0), axis.name); });
    slice_ = without(without(view.order, scattered_), batch_);
    is_unrolled_ = without(real_axes(slice_), short_axes(stage_)).empty();
    update_.add({.loads = static_cast<double>(stage_.loads().size()) + 1, .stores = 1});
  }

  [[nodiscard]] std::string_view name() const override { return "scatter"; }

  [[nodiscard]] LeafCost cost(const Piece& piece) const override {
    const double slice = piece.points_along(stage_, slice_);
    const double updates = piece.points_along(stage_, batch_) *
                           piece.points_along(stage_, reduction_axes(stage_)) *
                           (is_unrolled_ ? slice : std::ceil(slice / static_cast<double>(lanes_)));
    return {
        .cycles = (updates * cycles::cycles_for(update_, target_)) + piece.points_along(stage_, stage_.axes),
        .instructions = update_.instructions()};
  }

  LeafLoops schedule(Draft& draft, const Piece& piece, const Enclosure& enclosure) const override {
    step::Reorder order;
    for (const std::vector<Axis>& axes : {batch_, reduction_axes(stage_), scattered_, slice_})
      std::ranges::copy(loop_names(stage_, axes), std::back_inserter(order.loops));
    draft.add(order);
    if (!is_unrolled_) {
      draft.add(step::Vectorize{split(draft, order.loops.back(), kVectorsOfSlice * lanes_).inner});
    } else if (!slice_.empty()) {
      draft.add(step::Unroll{loop_names(stage_, slice_)});
    }
    if (enclosure.is_alone) distribute(draft, stage_.name(), loop_names(stage_, batch_), cost(piece).cycles);
    return {};
  }

 private:
  const Target& target_;
  Stage stage_;
  int64_t lanes_;
  std::vector<Axis> scattered_;
  /// Each point of these has indices of its own, and each update is a slice over `slice_`.
  std::vector<Axis> batch_;
  std::vector<Axis> slice_;
  bool is_unrolled_ = false;
  cycles::Work update_;
};

}  // namespace

void add_scatter(Leaves& leaves, const Draft& draft, const StageView& view) {
  std::vector<Axis> scattered = scattered_axes(view.stage);
  if (!scattered.empty() && !draft.has_loop_hints(view.stage))
    leaves.push_back(std::make_shared<ScatterLeaf>(draft, view, std::move(scattered)));
}

}  // namespace lw::rules
