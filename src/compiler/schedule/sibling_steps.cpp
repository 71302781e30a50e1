#include <algorithm>

#include "compiler/schedule/apply_step.h"
#include "compiler/schedule/tree_edits.h"
#include "support/base/error.h"

namespace lw::inline schedule {
namespace {

void require_mergeable(const LoopTree& tree, const Path& path) {
  const Loop& loop = *path.back();
  require_plain(loop);
  if (loop.reduces)
    fail("{} is a reduction loop; merge spatial loops, or write one reduction over a tuple", loop.var);
  if (!loop.stored.empty()) fail("{} is stored at {}; place it afterwards", loop.stored[0], loop.var);
  if (!loop.is_shared && loop.body.size() > 1)
    fail("a stage is computed at {}; place it afterwards", loop.var);
  if (is_known_at_load(tree, loop.owner)) fail("{} is computed once, at load", loop.owner);
  const bool is_outermost =
      path.size() == 1 || (path[path.size() - 2]->is_shared && tree.find_block(loop.owner).block->is_merged);
  if (!is_outermost)
    fail("{} lies inside {}; merge the outer loops first", loop.var, path[path.size() - 2]->var);
}

/// Refuses to move `earlier` down past a sibling that needs it.
void require_no_reader_between(TreeNode& earlier, std::span<TreeNode> between) {
  for_each_block(earlier, [&](const Block& producer) {
    for (TreeNode& node : between) {
      for_each_block(node, [&](const Block& reader) {
        if (reader.loads_of(producer.stage).empty()) return;
        fail("{0} reads {1} and runs between them; merge {1} into {0} first, or inline {0}",
             reader.stage.name(), producer.stage.name());
      });
    }
  });
}

void share(LoopTree& tree, Loop& loop, int64_t extent) {
  tree.block(loop.owner).is_merged = true;
  loop.is_shared = true;
  if (loop.extent < extent) add_guard(tree, loop, loop.extent - 1 - Expr::var(loop.var));
  loop.extent = extent;
}

}  // namespace

void apply(LoopTree& tree, const step::Merge& merge) {
  const Path earlier_path = tree.path_to(merge.earlier);
  const Path later_path = tree.path_to(merge.later);
  require_mergeable(tree, earlier_path);
  require_mergeable(tree, later_path);
  Loop& parent = earlier_path.size() == 1 ? tree.root : tree.loop(earlier_path[earlier_path.size() - 2]->var);
  const auto child = [&](Symbol name) {
    return std::ranges::find_if(parent.body, [&](const TreeNode& node) {
      return node.loop() != nullptr && node.loop()->var == name;
    });
  };
  const auto first = child(merge.earlier);
  const auto second = child(merge.later);
  if (second == parent.body.end()) fail("the loops are not siblings; merge the loops around them first");
  if (second <= first)
    fail("{} does not run before {}; name the earlier loop first", merge.earlier, merge.later);
  require_no_reader_between(*first, {first + 1, second});

  Loop& earlier = *first->loop();
  Loop& later = *second->loop();
  const int64_t extent = std::max(earlier.extent, later.extent);
  share(tree, earlier, extent);
  share(tree, later, extent);
  substitute_inside(earlier, {{earlier.var, Expr::var(later.var)}});
  later.is_pipelined = later.is_pipelined || earlier.is_pipelined;
  later.prefetched.insert(later.prefetched.end(), earlier.prefetched.begin(), earlier.prefetched.end());
  later.body.insert(later.body.begin(), std::make_move_iterator(earlier.body.begin()),
                    std::make_move_iterator(earlier.body.end()));
  parent.body.erase(first);
}

void apply(LoopTree& tree, const step::Pipeline& pipeline) {
  Loop& loop = tree.loop(pipeline.loop);
  if (!loop.is_shared || loop.body.size() < 2)
    fail("it does not hold several stages side by side; merge loops into it first");
  loop.is_pipelined = true;
}

}  // namespace lw::inline schedule
