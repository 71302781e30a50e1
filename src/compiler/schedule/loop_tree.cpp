#include "compiler/schedule/loop_tree.h"

#include <fmt/format.h>

#include <algorithm>
#include <numeric>
#include <ranges>
#include <unordered_set>

#include "compiler/ir/masks.h"
#include "compiler/ir/recurrences.h"
#include "compiler/ir/traverse.h"
#include "support/base/error.h"

namespace lw::inline schedule {
namespace {

constexpr size_t kUsualDepth = 32;

/// Visits nodes in program order until `found` says to stop; `path` then leads to that node.
template <typename Test>
bool search(const Loop& loop, Path& path, const Test& found) {
  path.reserve(kUsualDepth);
  for (const TreeNode& node : loop.body) {
    if (found(node)) return true;
    if (const Loop* inner = node.loop()) {
      path.push_back(inner);
      if (search(*inner, path, found)) return true;
      path.pop_back();
    }
  }
  return false;
}

const Loop* find_loop(const Loop& around, Symbol name) {
  for (const TreeNode& node : around.body) {
    const Loop* loop = node.loop();
    if (loop == nullptr) continue;
    if (const Loop* found = loop->var == name ? loop : find_loop(*loop, name)) return found;
  }
  return nullptr;
}

std::optional<Path> find_path(const Loop& root, Symbol name) {
  Path path;
  const auto is_it = [&](const TreeNode& node) {
    if (node.loop() == nullptr || node.loop()->var != name) return false;
    path.push_back(node.loop());
    return true;
  };
  return search(root, path, is_it) ? std::optional(std::move(path)) : std::nullopt;
}

/// By the position of an axis: its value in the shared loop that runs along it.
using SharedIndices = std::map<size_t, Expr>;

/// A block inside a loop for each of its axes that is not shared.
TreeNode nest_over(Block block, const Shape& extents, const SharedIndices& shared) {
  const std::vector<Axis> axes = block.stage.all_axes();
  std::vector<Loop> loops;
  loops.reserve(axes.size());
  for (size_t d = 0; d < axes.size(); ++d) {
    if (const auto index = shared.find(d); index != shared.end()) {
      block.bindings[d] = index->second;
      continue;
    }
    const Symbol owner = block.stage.name();
    const Symbol name = owner.dot(axes[d].name.str());
    loops.push_back(
        {.var = name, .extent = extents[d], .owner = owner, .reduces = d >= block.stage.axes.size()});
    const Expr index = count_along(axes[d], Expr::var(name));
    block.bindings[d] = block.bindings[d] == 0 ? index : block.bindings[d] + index;
  }
  TreeNode nest = std::move(block);
  for (; !loops.empty(); loops.pop_back()) {
    loops.back().body.push_back(std::move(nest));
    nest = std::move(loops.back());
  }
  return nest;
}

TreeNode nest_of_system(std::span<const Stage> system, SharedIndices shared) {
  if (system.size() == 1) {
    Block block = make_block(system.front());
    block.is_merged = !shared.empty();
    return nest_over(std::move(block), extents_of(system.front().all_axes()), shared);
  }
  const auto [position, axis] = shared_axis_of(system, shared.size());
  const Symbol owner = system.back().name();
  Loop loop{.var = owner.dot(axis.name.str()), .extent = axis.extent, .owner = owner, .is_shared = true};
  const Expr index = count_along(axis, Expr::var(loop.var));
  shared.emplace(position, index);
  for (const std::span<const Stage> part : systems_of(system, shared.size())) {
    for_each_block(loop.body.emplace_back(nest_of_system(part, shared)), [&, d = position](Block& block) {
      const int64_t extent = block.stage.axes[d].extent;
      if (extent < loop.extent) block.guards.push_back(extent - 1 - index);
    });
  }
  return loop;
}

}  // namespace

std::vector<Axis> Block::axes() const {
  std::vector<Axis> all = stage.all_axes();
  all.insert(all.end(), loop_axes.begin(), loop_axes.end());
  return all;
}

Expr Block::bind(const Expr& expr) const {
  Substitution values;
  values.reserve(bindings.size());
  for (const Axis& axis : axes()) values.emplace_back(axis.name, bindings[values.size()]);
  return substitute(expr, values);
}

std::vector<Expr> Block::loads() const {
  std::vector<Expr> all = stage.loads();
  for (const Expr& result : results) {
    for (const Expr& load : loads_in(result)) {
      if (std::ranges::count(all, load) == 0) all.push_back(load);
    }
  }
  return all;
}

bool Block::reads(Symbol tensor) const { return std::ranges::count(loads(), tensor, &Expr::name) > 0; }

std::vector<Expr> Block::loads_of(const Stage& producer) const {
  std::vector<Expr> all = loads();
  std::erase_if(all,
                [&](const Expr& load) { return std::ranges::count(producer.outputs, load.name()) == 0; });
  return all;
}

std::vector<Read> Block::reads_of(const Stage& producer) const {
  std::vector<Expr> roots = stage.values;
  roots.insert(roots.end(), results.begin(), results.end());
  std::vector<Read> reads;
  for_each_read(roots, stage.is_recurrence() ? ranges_within_bounds(axes()) : ranges_of(axes()),
                [&](const Read& read) {
                  if (std::ranges::count(producer.outputs, read.load.name()) > 0) reads.push_back(read);
                });
  return reads;
}

Block make_block(Stage stage) {
  normalise_mask(stage);
  Block block{.stage = std::move(stage)};
  block.bindings.assign(block.stage.all_axes().size(), 0);
  if (!block.stage.reduction) return block;

  // Names that no axis of a later reader can have.
  Combiner& combiner = block.stage.reduction->combiner;
  Substitution renamed;
  for (size_t i = 0; i < combiner.result.size(); ++i) {
    const Expr accumulated = Expr::var(fmt::format("%so_far{}", i), combiner.initial[i].type());
    const Expr next = Expr::var(fmt::format("%next{}", i), block.stage.values[i].type());
    renamed.emplace_back(std::exchange(combiner.accumulated[i], accumulated.name()), accumulated);
    renamed.emplace_back(std::exchange(combiner.next[i], next.name()), next);
    block.results.push_back(accumulated);
  }
  for (Expr& result : combiner.result) result = substitute(result, renamed);
  return block;
}

TreeNode make_nest(Block block, const Shape& extents) { return nest_over(std::move(block), extents, {}); }

LoopTree::LoopTree(const Computation& computation) : tensors(computation.tensors) {
  for (const std::span<const Stage> system : systems_of(computation.stages))
    root.body.push_back(nest_of_system(system, {}));
  for (const Tensor& tensor : tensors) {
    if (tensor.role != Role::Temporary) continue;
    root.stored.push_back(tensor.name);
    std::vector<size_t>& order = storage[tensor.name].order;
    order.resize(tensor.shape.size());
    std::iota(order.begin(), order.end(), 0);
  }
}

const Tensor& LoopTree::tensor(Symbol name) const {
  const auto found = std::ranges::find(tensors, name, &Tensor::name);
  if (found == tensors.end()) fail("there is no tensor {}", name);
  return *found;
}

std::vector<PlacedBlock> LoopTree::blocks() const {
  std::vector<PlacedBlock> all;
  Path path;
  search(root, path, [&](const TreeNode& node) {
    if (const Block* block = std::get_if<Block>(&node)) all.push_back({block, path});
    return false;
  });
  return all;
}

std::vector<PlacedBlock> LoopTree::nest_with(Symbol stage) const {
  const PlacedBlock named = find_block(stage);
  std::vector<PlacedBlock> nest = blocks();
  std::erase_if(nest, [&](const PlacedBlock& placed) {
    const bool is_beside = !placed.path.empty() && !named.path.empty() && placed.path[0] == named.path[0];
    return !is_beside && placed.block != named.block;
  });
  return nest;
}

PlacedBlock LoopTree::find_block(Symbol tensor) const {
  PlacedBlock placed{};
  const auto defines_it = [&](const TreeNode& node) {
    placed.block = std::get_if<Block>(&node);
    return placed.block != nullptr && std::ranges::count(placed.block->stage.outputs, tensor) > 0;
  };
  if (search(root, placed.path, defines_it)) return placed;
  std::vector<Symbol> names;
  for (const PlacedBlock& other : blocks()) names.push_back(other.block->stage.name());
  fail("there is no stage {}; the stages are {}", tensor, fmt::join(names, ", "));
}

std::vector<PlacedBlock> LoopTree::readers_of(const Stage& stage) const {
  std::vector<PlacedBlock> readers = blocks();
  std::erase_if(readers, [&](const PlacedBlock& placed) { return placed.block->loads_of(stage).empty(); });
  return readers;
}

Path LoopTree::path_to(Symbol loop) const {
  if (auto path = find_path(root, loop)) return std::move(*path);
  std::vector<Symbol> names;
  Path path;
  search(root, path, [&](const TreeNode& node) {
    if (node.loop() != nullptr) names.push_back(node.loop()->var);
    return false;
  });
  fail("there is no loop {}; the loops are {}", loop, fmt::join(names, ", "));
}

bool LoopTree::has_loop(Symbol loop) const { return find_loop(root, loop) != nullptr; }

Loop& LoopTree::loop(Symbol name) {
  const Loop* found = find_loop(root, name);
  // Only the slower search can say what is wrong.
  return const_cast<Loop&>(found != nullptr ? *found : *path_to(name).back());
}

Block& LoopTree::block(Symbol tensor) { return const_cast<Block&>(*find_block(tensor).block); }

void for_each_block(TreeNode& node, const std::function<void(Block&)>& action) {
  if (Loop* loop = node.loop()) {
    for (TreeNode& inner : loop->body) for_each_block(inner, action);
  } else {
    action(std::get<Block>(node));
  }
}

bool is_known_at_load(const LoopTree& tree, Symbol tensor) {
  if (!tree.storage.contains(tensor)) return tree.tensor(tensor).role == Role::Constant;
  std::vector<const Block*> blocks;
  Path path;
  search(tree.root, path, [&](const TreeNode& node) {
    if (const Block* block = std::get_if<Block>(&node)) blocks.push_back(block);
    return false;
  });
  // Producers come before their readers, so one pass backwards meets all that the tensor is made from.
  std::unordered_set<Symbol> sources{tensor};
  const auto is_source = [&](Symbol name) { return sources.contains(name); };
  const auto has_size = [](const Expr& result) { return contains(result, Op::Size); };
  for (const Block* block : std::views::reverse(blocks)) {
    if (std::ranges::none_of(block->stage.outputs, is_source)) continue;
    // The stages of a system read later ones too, and can only run together.
    if (block->stage.is_in_system || block->stage.reads_open_size() ||
        std::ranges::any_of(block->results, has_size))
      return false;
    for (const Expr& load : block->loads()) {
      if (!tree.storage.contains(load.name()) && tree.tensor(load.name()).role != Role::Constant)
        return false;
      sources.insert(load.name());
    }
  }
  return true;
}

Ranges ranges_of(const Path& path) {
  Ranges ranges;
  for (const Loop* loop : path) ranges.set(loop->var, {0, std::max<int64_t>(loop->extent, 1) - 1});
  return ranges;
}

size_t attach_depth(const PlacedBlock& placed) {
  return std::ranges::find(placed.path, placed.block->stage.name(), &Loop::owner) - placed.path.begin();
}

int64_t own_extent(const PlacedBlock& placed, LoopKind kind) {
  int64_t product = 1;
  for (const Loop* loop : std::span(placed.path).subspan(attach_depth(placed))) {
    if (loop->kind == kind) product = element_count({product, loop->extent});
  }
  return product;
}

size_t storage_depth(const PlacedBlock& placed) {
  for (size_t depth = placed.path.size(); depth > 0; --depth) {
    if (std::ranges::count(placed.path[depth - 1]->stored, placed.block->stage.name()) > 0) return depth;
  }
  return 0;
}

bool has_long_vector(const PlacedBlock& placed) {
  if (placed.path.empty()) return false;
  const Loop& loop = *placed.path.back();
  const Stage& stage = placed.block->stage;
  return loop.kind == LoopKind::Vector && loop.extent > kLongestUnrolledVector && loop.body.size() == 1 &&
         !stage.reduction && stage.is_recurrence();
}

}  // namespace lw::inline schedule
