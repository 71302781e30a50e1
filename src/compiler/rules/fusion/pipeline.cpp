#include "compiler/rules/fusion/pipeline.h"

#include <algorithm>
#include <ranges>

#include "compiler/ir/contraction.h"
#include "compiler/ir/masks.h"
#include "compiler/ir/simplify.h"
#include "compiler/rules/access.h"
#include "compiler/rules/leaves/stream_plan.h"
#include "compiler/rules/recurrences/recurrence_group.h"

namespace lw::rules {
namespace {

using Node = Pipeline::Node;

// Remainders may add this much to the work of a stage that is computed in its reader's steps.
constexpr double kMaxRepeatsInStep = 1.15;
// Its shorter loops may slow it by this much, which is less than a trip through the second-level cache would.
constexpr double kMaxSlowdownInStep = 2;
constexpr size_t kMaxAxes = std::numeric_limits<AxisSet>::digits;

class PipelineBuilder {
 public:
  PipelineBuilder(const Draft& draft, Pipeline& pipeline)
      : draft_(draft),
        tree_(draft.tree()),
        pipeline_(pipeline),
        recurrences_(find_recurrence_groups(draft)) {}

  void build(size_t most_nodes) && {
    const std::vector<PlacedBlock> blocks = tree_.blocks();
    for (const auto& [block, path] : std::views::reverse(blocks)) {
      const Stage& stage = block->stage;
      if (pipeline_.nodes.size() == most_nodes) break;
      if (is_open_to_planning(stage)) {
        add_node(*block);
      } else {
        for (const Expr& load : block->loads()) read_elsewhere_.insert(data_of(load.name()));
      }
    }
    for (size_t node = 0; node < pipeline_.nodes.size(); ++node) find_host(node);
  }

 private:
  [[nodiscard]] bool is_open_to_planning(const Stage& stage) const {
    const auto has_it = [&](const RecurrenceGroup& group) { return group.has(stage.name()); };
    return std::ranges::none_of(recurrences_, has_it) && !is_sparse(stage) &&
           !draft_.scheduled.contains(stage.name()) && !draft_.fusion.placements.contains(stage.name()) &&
           !stage.is_recurrence() && points_of(stage.all_axes()) > 0 &&
           !is_known_at_load(tree_, stage.name());
  }

  size_t data_of(Symbol name) {
    const Tensor& tensor = tree_.tensor(name);
    const bool is_computed = tensor.role == Role::Temporary || tensor.role == Role::Output;
    const std::vector<Symbol> together =
        is_computed ? tree_.find_block(name).block->stage.outputs : std::vector{name};
    const auto [entry, is_new] = data_.emplace(together.front(), pipeline_.data.size());
    if (!is_new) return entry->second;
    Pipeline::Data& data =
        pipeline_.data.emplace_back(Pipeline::Data{.shape = tensor.shape,
                                                   .is_constant = is_known_at_load(tree_, name),
                                                   .is_temporary = tensor.role == Role::Temporary});
    for (const Symbol each : together) {
      data.element_bytes += size_of(tree_.tensor(each).type);
      data.is_output = data.is_output || tree_.tensor(each).role == Role::Output;
    }
    const Shape strides = strides_of(tree_, name);
    for (size_t d = 0; d < strides.size(); ++d) {
      if (tensor.shape[d] > 1 && strides[d] > 0) data.order.push_back(d);
    }
    std::ranges::stable_sort(data.order, std::greater(), [&](size_t d) { return strides[d]; });
    return entry->second;
  }

  void add_node(const Block& block) {
    const Symbol name = block.stage.name();
    std::optional<Reindexing> reindexing = find_reindexing(draft_, block);
    const StageView view = reindexing ? reindexing->view : view_of(tree_, block);
    Node node{.view = view,
              .reindexing = reindexing ? std::move(reindexing->steps) : Schedule(),
              .axes = view.stage.all_axes(),
              .leaves = leaves_for(draft_, view),
              .written = {data_of(name), view.written},
              .lanes = draft_.lanes(view.stage)};
    for (const Expr& load : Block{.stage = view.stage, .results = view.results}.loads())
      node.reads.push_back({data_of(load.name()), simplify(load)});
    for (size_t reader = 0; reader < pipeline_.nodes.size(); ++reader) {
      if (std::ranges::count(pipeline_.nodes[reader].reads, node.written.data, &Pipeline::Access::data) > 0)
        node.readers.push_back(reader);
    }
    for (const Axis& axis : draft_.hinted_axes(view.stage, Hint::Kind::Unroll))
      node.unrolled_axes.push_back(position_of(view.stage, axis));
    if (node.axes.size() <= kMaxAxes) find_tiled_axes(node);
    node.may_join = !node.readers.empty() && node.reindexing.empty() &&
                    !read_elsewhere_.contains(node.written.data) && !draft_.has_hint(name, Hint::Kind::Root);
    pipeline_.nodes.push_back(std::move(node));
  }

  void find_tiled_axes(Node& node) const {
    const Stage& stage = node.view.stage;
    const StreamPlan stream = plan_stream(draft_, node.view);
    // A product makes none of its axes together, whatever its producers do.
    for (const Axis& axis : real_axes(has_reuse(stage) ? node.view.order : stream.outer)) {
      if (!is_among(axis, draft_.hinted_axes(stage, Hint::Kind::Unroll)))
        node.tiled_axes.push_back(position_of(stage, axis));
    }
    // Results are finished after the reduction's loops, when what was computed inside them is gone.
    const auto reads_stage = [&](const Expr& result) {
      return std::ranges::any_of(loads_in(result),
                                 [&](const Expr& load) { return is_computed_in_run(tree_, load.name()); });
    };
    const std::vector<Axis> reduced = without(real_axes(stream.reduced), stream.choices.front().unrolled);
    if (!node.tiled_axes.empty() && reduced.size() == 1 && reduced[0].extent > kFarApart && stage.reduction &&
        stage.reduction->combiner.builtin() && !draft_.has_loop_hints(stage) &&
        std::ranges::none_of(node.view.results, reads_stage)) {
      node.tiled_axes.push_back(position_of(stage, reduced[0]));
    }
  }

  void find_host(size_t position) {
    std::vector<Node>& nodes = pipeline_.nodes;
    Node& node = nodes[position];
    if (!node.may_join || pipeline_.data[node.written.data].is_output) return;
    // It may have to be a root, for an output to share its loops.
    const auto is_output = [&](const Pipeline::Access& read) { return pipeline_.data[read.data].is_output; };
    if (std::ranges::any_of(node.reads, is_output)) return;
    const auto host_of = [&](size_t reader) { return nodes[reader].host.value_or(reader); };
    const size_t host = host_of(node.readers.front());
    if (!std::ranges::all_of(node.readers, [&](size_t reader) { return host_of(reader) == host; })) return;
    const Piece all_of_host = Piece::whole(nodes[host].view.stage);
    const std::optional<Piece> step = ranked(nodes[host].leaves, all_of_host).front()->step(all_of_host);
    if (!step || nodes[host].tiled_axes.empty()) return;

    std::vector<Box> boxes(pipeline_.data.size());
    for (size_t reader = host; reader < position; ++reader) {
      if (host_of(reader) != host) continue;
      const Node& each = nodes[reader];
      const Box axes =
          reader == host ? first_tile(each, step->extents) : axes_for(each, boxes[each.written.data]);
      for (const Pipeline::Access& read : each.reads) add_access(boxes, pipeline_, each, read, axes);
    }
    const Piece piece = piece_of(axes_for(node, boxes[node.written.data]));
    const Piece whole = Piece::whole(node.view.stage);
    const std::shared_ptr<const Leaf> leaf = ranked(node.leaves, piece).front();
    const double steps =
        points_of(nodes[host].axes) / step->points_along(nodes[host].view.stage, nodes[host].axes);
    const double repeats = steps * piece.points_along(node.view.stage, node.axes) / points_of(node.axes);
    const std::shared_ptr<const Leaf> alone = ranked(node.leaves, whole).front();
    const double slowdown = steps * leaf->cost(piece).total() / alone->cost(whole).total();
    if (leaf->step(piece) && alone->step(whole) && repeats <= kMaxRepeatsInStep &&
        slowdown <= kMaxSlowdownInStep)
      node.host = host;
  }

  const Draft& draft_;
  const LoopTree& tree_;
  Pipeline& pipeline_;
  std::vector<RecurrenceGroup> recurrences_;
  std::map<Symbol, size_t> data_;
  /// By stages that are no nodes.
  std::set<size_t> read_elsewhere_;
};

}  // namespace

Pipeline::Pipeline(const Draft& draft, size_t most_nodes) : target(&draft.target()) {
  PipelineBuilder(draft, *this).build(most_nodes);
}

void add_access(std::vector<Box>& boxes, const Pipeline& pipeline, const Node& node,
                const Pipeline::Access& access, const Box& axes) {
  const Shape& shape = pipeline.data[access.data].shape;
  Box& box = boxes[access.data];
  const bool is_first = box.empty();
  box.resize(shape.size());
  for (size_t d = 0; d < shape.size(); ++d) {
    const Reach reach = reach_of(access.element.arg(d), node.axes, axes).within(shape[d]);
    box[d] = is_first ? reach : hull(box[d], reach).within(shape[d]);
  }
}

Box first_tile(const Node& node, const Shape& sizes) {
  Box axes(node.axes.size());
  for (size_t d = 0; d < axes.size(); ++d) {
    const AxisSet own = std::ranges::count(node.tiled_axes, d) > 0 ? AxisSet{1} << d : 0;
    axes[d] = Reach{0, sizes[d] - 1, own, own, own != 0 ? 1.0 : 0.0}.within(node.axes[d].extent);
  }
  return axes;
}

Box axes_for(const Node& node, const Box& needed) {
  Box axes = needed;
  for (size_t d = needed.size(); d < node.axes.size(); ++d) axes.push_back({0, node.axes[d].extent - 1});
  return axes;
}

Piece piece_of(const Box& axes) {
  Piece piece;
  piece.extents.reserve(axes.size());
  for (const Reach& reach : axes) piece.extents.push_back(reach.width());
  return piece;
}

}  // namespace lw::rules
