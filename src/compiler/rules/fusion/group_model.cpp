#include "compiler/rules/fusion/group_model.h"

#include <algorithm>
#include <bit>
#include <cmath>
#include <numeric>
#include <ranges>

#include "compiler/cycles/chunks.h"
#include "compiler/cycles/memory.h"

namespace lw::rules {
namespace {

using Data = Pipeline::Data;

AxisSet only(size_t axis) { return AxisSet{1} << axis; }

AxisSet moves_of(const Box& box) {
  AxisSet moves = 0;
  for (const Reach& reach : box) moves |= reach.moves;
  return moves;
}

/// The cycles for each byte of a box, where a contiguous byte takes `rate`.
double rate_in(const Box& box, const Data& data, double rate, const Target& target) {
  double inner_bytes = data.element_bytes;
  for (const size_t d : std::views::reverse(data.order)) {
    const double run = inner_bytes * static_cast<double>(box[d].width());
    inner_bytes *= static_cast<double>(data.shape[d]);
    if (run < inner_bytes && d != data.order.front())
      return cycles::cycles_per_byte_in_runs(run, inner_bytes, rate, target);
  }
  return rate;
}

class GroupModel {
 public:
  GroupModel(const Pipeline& pipeline, std::span<const size_t> nodes, const Shape& tile)
      : pipeline_(pipeline),
        target_(*pipeline.target),
        root_(pipeline.nodes[nodes.front()]),
        tile_(tile),
        boxes_(pipeline.data.size()),
        bytes_(pipeline.data.size()) {
    for (const size_t axis : root_.tiled_axes) {
      if (tile[axis] >= root_.axes[axis].extent) continue;
      cut_.push_back(axis);
      all_cut_ |= only(axis);
      tiles_ *= share_of_tiles(axis);
    }
    for (const size_t position : nodes) add_part(position);
    for (size_t data = 0; data < boxes_.size(); ++data) {
      if (boxes_[data].empty()) continue;
      // A gather may reach all of a table, but takes no more elements than it has points.
      double in_box = 1;
      for (const size_t d : pipeline.data[data].order) in_box *= static_cast<double>(boxes_[data][d].width());
      bytes_[data] = std::min(bytes_[data], in_box) * pipeline.data[data].element_bytes;
      if (!is_in_registers(data)) working_set_ += bytes_[data];
    }
  }

  [[nodiscard]] Group best() const {
    Group best{.cycles = HUGE_VAL};
    if (!std::ranges::all_of(parts_, [&](const Part& part) { return can_run(part); })) return best;
    if (cut_.empty()) return with_serial_axis(root_.tiled_axes.empty() ? 0 : root_.tiled_axes.front());
    for (const size_t axis : std::views::reverse(cut_)) {
      Group group = with_serial_axis(axis);
      if (group.cycles < best.cycles) best = std::move(group);
      // A reduction's tiles cannot go to different threads. A lone stage has nothing to keep between tiles.
      if (reduces(axis) || parts_.size() == 1) break;
    }
    return best;
  }

 private:
  /// A node, with what one tile needs of it.
  struct Part {
    const Pipeline::Node* node;
    Box axes;
    Piece piece;
    LeafCost cost;
    /// The part in whose steps it runs, or itself.
    size_t host;
  };

  /// Of one part and those in its steps, in one tile.
  struct Time {
    double computing = 0;
    cycles::Traffic traffic;
  };

  [[nodiscard]] bool reduces(size_t axis) const { return axis >= root_.view.stage.axes.size(); }
  [[nodiscard]] int64_t tiles_along(size_t axis) const {
    return ceil_div(root_.axes[axis].extent, tile_[axis]);
  }
  /// A last tile that is partly empty saves work, but still pays for its halo, its weights and its
  /// remainders.
  [[nodiscard]] double share_of_tiles(size_t axis) const {
    return std::midpoint(static_cast<double>(root_.axes[axis].extent) / static_cast<double>(tile_[axis]),
                         static_cast<double>(tiles_along(axis)));
  }

  [[nodiscard]] const Part* maker_of(size_t data) const {
    const auto found =
        std::ranges::find(parts_, data, [](const Part& part) { return part.node->written.data; });
    return found == parts_.end() ? nullptr : &*found;
  }

  /// A step's worth of values is too little to count.
  [[nodiscard]] bool is_in_registers(size_t data) const {
    const Part* maker = maker_of(data);
    return maker != nullptr && maker->node->host;
  }

  /// Whether it lives in memory outside the group too.
  [[nodiscard]] bool is_shared(size_t data) const {
    const Part* maker = maker_of(data);
    return maker == nullptr || maker == &parts_.front() || pipeline_.data[data].is_output;
  }

  [[nodiscard]] static LeafCost cheapest(const Pipeline::Node& node, const Piece& piece) {
    LeafCost best{.cycles = HUGE_VAL};
    for (const std::shared_ptr<const Leaf>& leaf : node.leaves) {
      if (const LeafCost cost = leaf->cost(piece); cost.total() < best.total()) best = cost;
    }
    return best;
  }

  void add_part(size_t position) {
    const Pipeline::Node& node = pipeline_.nodes[position];
    const bool is_root = parts_.empty();
    Part part{&node, is_root ? first_tile(node, tile_) : axes_for(node, boxes_[node.written.data])};
    part.piece = piece_of(part.axes);
    for (size_t d = 0; d < part.axes.size(); ++d) {
      const Reach& reach = part.axes[d];
      if (reach.moves != 0 && (reach.lo != 0 || node.axes[d].extent % reach.width() != 0))
        part.piece.has_edges = true;
    }
    part.cost = cheapest(node, part.piece);
    const auto is_host = [&](const Part& other) {
      return node.host && other.node == &pipeline_.nodes[*node.host];
    };
    part.host = std::ranges::find_if(parts_, is_host) - parts_.begin();
    if (is_root) add_access(boxes_, pipeline_, node, node.written, part.axes);
    const double points = part.piece.points_along(node.view.stage, node.axes);
    bytes_[node.written.data] += points;
    for (const Pipeline::Access& read : node.reads) {
      add_access(boxes_, pipeline_, node, read, part.axes);
      bytes_[read.data] += points;
    }
    parts_.push_back(std::move(part));
  }

  [[nodiscard]] bool can_run(const Part& part) const {
    if (&part == &parts_.front()) return true;
    const auto is_cut = [&](size_t axis) { return part.axes[axis].moves != 0; };
    if (std::ranges::any_of(part.node->unrolled_axes, is_cut)) return false;
    // Each element of an output must be made by exactly one tile.
    if (pipeline_.data[part.node->written.data].is_output)
      return moves_of(part.axes) == all_cut_ && (cut_.empty() || !reduces(cut_.back()));
    // What every tile needs all of is better made once, before them.
    return cut_.empty() || moves_of(part.axes) != 0;
  }

  [[nodiscard]] std::optional<Sliding> sliding_of(const Part& part, size_t serial) const {
    const Data& data = pipeline_.data[part.node->written.data];
    const auto is_output = [&](const Part& each) {
      return pipeline_.data[each.node->written.data].is_output;
    };
    const bool has_merged_loops = std::any_of(parts_.begin() + 1, parts_.end(), is_output);
    if (part.node->host || has_merged_loops || reduces(serial) || !root_.reindexing.empty())
      return std::nullopt;
    const auto follows = [&](const Reach& reach) { return (reach.mentions & only(serial)) != 0; };
    const auto reach = std::ranges::find_if(part.axes, follows);
    if (std::ranges::count_if(part.axes, follows) != 1 || reach->moves != only(serial) || !reach->is_steady)
      return std::nullopt;
    const auto dimension = static_cast<size_t>(reach - part.axes.begin());
    const auto step = static_cast<int64_t>(std::ceil(reach->slope * static_cast<double>(tile_[serial])));
    // A vector must not wrap round the ring.
    if (dimension == data.order.back() || step < 1 || step >= reach->width()) return std::nullopt;
    const bool has_steps = ranked(part.node->leaves, part.piece).front()->step(part.piece).has_value();
    return has_steps ? std::optional(Sliding{dimension, step}) : std::nullopt;
  }

  /// For each byte of a tensor outside the group, the first time that a thread touches it.
  [[nodiscard]] double cold_rate(size_t position) const {
    const Box& box = boxes_[position];
    const Data& data = pipeline_.data[position];
    if (data.is_constant) return cycles::cycles_to_stream(1, target_);
    // Threads mostly divide a tensor along its slowest dimension, and whoever does otherwise pays. How the
    // kernels before and after this one run is not known, so writing an output is free, as is a serial pass
    // over an input.
    const bool is_free = !data.is_temporary && (cut_.empty() || maker_of(position) != nullptr);
    const bool is_usual =
        !cut_.empty() && !data.order.empty() && (box[data.order.front()].moves & only(cut_.front())) != 0;
    const bool stays = is_free || is_usual || (cut_.empty() && target_.threads == 1);
    return rate_in(box, data, cycles::cycles_per_handed_over_byte(data.bytes(), stays, target_), target_);
  }

  /// What one tile waits for some data that the group does not keep to itself.
  [[nodiscard]] cycles::Traffic traffic_of_shared(size_t position, size_t serial) const {
    const Box& box = boxes_[position];
    const Data& data = pipeline_.data[position];
    const AxisSet moves = moves_of(box);
    const double bytes = bytes_[position];
    double distinct = bytes;
    for (const size_t axis : cut_) distinct *= (moves & only(axis)) != 0 ? share_of_tiles(axis) : 1;
    distinct = std::min(distinct, data.bytes());
    // Each thread takes a run of the first axis, and so needs all of what does not move along it.
    if (!cut_.empty() && (moves & only(cut_.front())) == 0)
      distinct *= static_cast<double>(std::min<int64_t>(target_.threads, tiles_along(cut_.front())));
    const double cold = std::min(bytes, distinct / tiles_);
    // It comes round again at once, unless it moves in a chunk and the next chunk starts over.
    const bool starts_over = (moves & only(serial)) != 0 && moves != all_cut_;
    const double distance = working_set_ + (starts_over ? swept_bytes(serial) : 0);
    cycles::Traffic traffic{.far = cold * cold_rate(position)};
    traffic.add(cycles::traffic_of_reused_byte(distance, target_), bytes - cold);
    // The code fetches weights ahead.
    return data.is_constant ? cycles::Traffic{.hidden = traffic.hidden + traffic.far} : traffic;
  }

  /// What the other tiles along an axis bring into the cache.
  [[nodiscard]] double swept_bytes(size_t axis) const {
    double bytes = 0;
    for (size_t data = 0; data < boxes_.size(); ++data) {
      if ((moves_of(boxes_[data]) & only(axis)) != 0 && is_shared(data)) bytes += bytes_[data];
    }
    return bytes * (share_of_tiles(axis) - 1);
  }

  [[nodiscard]] double bytes_used_by(const Part& part) const {
    double bytes = bytes_[part.node->written.data];
    for (const Pipeline::Access& read : part.node->reads) bytes += bytes_[read.data];
    return bytes;
  }

  [[nodiscard]] std::vector<Time> times_with(size_t serial) const {
    std::vector<Time> times(parts_.size());
    std::vector<const Part*> last_user(boxes_.size(), nullptr);
    // In the order in which they run, so that the first to touch some data waits for it.
    for (const Part& part : std::views::reverse(parts_)) {
      Time& time = times[part.host];
      const auto touch = [&](size_t data) {
        const Part* before = std::exchange(last_user[data], &part);
        if ((before != nullptr && before->host == part.host) || is_in_registers(data)) return;
        // What the stage before has just used is nearer than what the last tile did.
        const bool is_fresh = before != nullptr && before - &part == 1;
        const double distance = is_fresh ? std::min(working_set_, bytes_used_by(*before)) : working_set_;
        const cycles::Traffic traffic =
            before == nullptr && is_shared(data)
                ? traffic_of_shared(data, serial)
                : cycles::Traffic().add(cycles::traffic_of_reused_byte(distance, target_), bytes_[data]);
        // A line that is written has to be fetched first, and written back later.
        time.traffic.add(traffic, data == part.node->written.data ? 2 : 1);
      };
      time.computing += part.cost.cycles;
      for (const Pipeline::Access& read : part.node->reads) touch(read.data);
      touch(part.node->written.data);
    }
    return times;
  }

  /// The share of its time that a sliding part still takes in each tile after a chunk's first.
  [[nodiscard]] static double share_if_sliding(const Part& part, const Sliding& sliding) {
    Piece step = part.piece;
    step.extents[sliding.dimension] = sliding.step;
    return cheapest(*part.node, step).cycles / part.cost.cycles;
  }

  [[nodiscard]] Group with_serial_axis(size_t serial) const {
    Group group{.root = root_.view.stage.name(), .tile = tile_, .serial_axis = serial};
    const std::vector<Time> times = times_with(serial);
    const AxisSet along = cut_.empty() ? 0 : only(serial);
    cycles::ChunkedLoop loop{.each_iteration = target_.costs.loop};
    double instructions = 0;
    for (size_t i = 0; i < parts_.size(); ++i) {
      const Part& part = parts_[i];
      instructions += part.cost.instructions;
      AxisSet packing_moves = 0;
      for (size_t d = 0; d < part.axes.size(); ++d)
        packing_moves |= (part.cost.packed_axes & only(d)) != 0 ? part.axes[d].moves : 0;
      ((packing_moves & along) != 0 ? loop.each_iteration : loop.each_chunk) += part.cost.packing;

      const double whole = cycles::overlapped(times[i].computing, times[i].traffic, target_);
      double share = 1;
      if (i > 0) {
        Member& member = group.members.emplace_back(member_for(part, serial));
        if (member.level == Level::Chunk) share = 0;
        if (member.sliding) {
          share = std::min(share_if_sliding(part, *member.sliding), 1.0);
          member.sliding->is_suggested = share < 1;
        }
      }
      loop.each_iteration += share * whole;
      loop.each_chunk += (1 - share) * whole;
    }
    for (const size_t axis : cut_) {
      (axis == serial ? loop.iterations : loop.outer_iterations) *= share_of_tiles(axis);
      if (axis != serial) loop.outer_chunks *= static_cast<double>(tiles_along(axis));
    }
    loop.may_be_cut = !cut_.empty() && !reduces(serial);
    const cycles::Chunking chunking = cycles::choose_chunking(loop, target_);
    group.chunks = chunking.parts;
    group.is_parallel = chunking.is_parallel;
    group.cycles = chunking.cycles + cycles::cycles_for_code(instructions);
    return group;
  }

  [[nodiscard]] Member member_for(const Part& part, size_t serial) const {
    const Pipeline::Node& node = *part.node;
    Member member{.stage = node.view.stage.name(),
                  .points = part.piece.points_along(node.view.stage, node.view.stage.axes)};
    for (const Reach& reach : part.axes) {
      member.cut_by.push_back(std::has_single_bit(reach.mentions)
                                  ? std::optional<size_t>(std::countr_zero(reach.mentions))
                                  : std::nullopt);
    }
    if (node.host) {
      member.level = Level::Step;
      member.host = pipeline_.nodes[*node.host].view.stage.name();
    } else if (!cut_.empty() && (moves_of(part.axes) & only(serial)) == 0) {
      member.level = Level::Chunk;
    } else {
      member.sliding = sliding_of(part, serial);
    }
    return member;
  }

  const Pipeline& pipeline_;
  const Target& target_;
  const Pipeline::Node& root_;
  const Shape& tile_;
  /// The axes with more than one tile, outermost first.
  std::vector<size_t> cut_;
  AxisSet all_cut_ = 0;
  double tiles_ = 1;
  /// For each of the pipeline's data, what one tile touches of it.
  std::vector<Box> boxes_;
  std::vector<double> bytes_;
  std::vector<Part> parts_;
  double working_set_ = 0;
};

}  // namespace

Group rate_group(const Pipeline& pipeline, std::span<const size_t> nodes, const Shape& tile) {
  return GroupModel(pipeline, nodes, tile).best();
}

}  // namespace lw::rules
