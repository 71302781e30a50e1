#include "compiler/rules/transform_chain.h"

#include <algorithm>

#include "compiler/rules/access.h"

namespace lw::rules {
namespace {

/// The one read of another stage that runs with `reader`, if nothing else reads that stage.
std::optional<Expr> only_source(const LoopTree& tree, const Stage& reader) {
  std::vector<Expr> loads = reader.loads();
  std::erase_if(loads, [&](const Expr& load) { return !is_computed_in_run(tree, load.name()); });
  if (loads.size() != 1) return std::nullopt;
  const Stage& source = tree.find_block(loads.front().name()).block->stage;
  if (source.is_recurrence() || tree.readers_of(source).size() != 1) return std::nullopt;
  return loads.front();
}

const Stage& stage_behind(const LoopTree& tree, const Expr& load) {
  return tree.find_block(load.name()).block->stage;
}

/// Whether the last two indices are the stage's last two axes.
bool keeps_rows_and_columns(const Stage& stage, const Expr& load) {
  const std::vector<Expr> axes = vars_of(stage.axes);
  return axes.size() > 2 && load.args().size() == axes.size() &&
         std::equal(axes.end() - 2, axes.end(), load.args().end() - 2);
}

/// Whether a stage starts with `points` axes, among which are all of its results' that are unrolled, and
/// nothing else is asked of it.
bool is_free(const Draft& draft, const Stage& stage, size_t points) {
  if (stage.axes.size() < points + 2 || draft.has_hint(stage.name(), Hint::Kind::Root) ||
      draft.has_hint(stage.name(), Hint::Kind::Vectorize))
    return false;
  const std::vector<Axis> leading(stage.axes.begin(),
                                  stage.axes.begin() + static_cast<std::ptrdiff_t>(points));
  return without(without(draft.hinted_axes(stage, Hint::Kind::Unroll), reduction_axes(stage)), leading)
      .empty();
}

}  // namespace

std::optional<TransformChain> chain_ending_in(const Draft& draft, const Stage& reader) {
  const LoopTree& tree = draft.tree();
  std::optional<Expr> load = only_source(tree, reader);
  if (!load || reader.reduction || draft.has_loop_hints(reader)) return std::nullopt;

  TransformChain chain{.indices = load->args()};
  while (draft.is_transform(stage_behind(tree, *load))) {
    const Stage& stage = chain.after.emplace_back(stage_behind(tree, *load));
    load = only_source(tree, stage);
    if (!load || !keeps_rows_and_columns(stage, *load)) return std::nullopt;
  }
  chain.product = stage_behind(tree, *load);
  if (chain.after.empty() || !chain.product.reduction || draft.is_pinned(chain.product)) return std::nullopt;

  load = only_source(tree, chain.product);
  if (!load || std::ranges::count(load->args(), chain.rows().var()) != 1 ||
      !draft.is_transform(stage_behind(tree, *load)))
    return std::nullopt;
  do {
    chain.before.push_back(stage_behind(tree, *load));
    load = only_source(tree, chain.before.back());
  } while (load && keeps_rows_and_columns(chain.before.back(), *load));

  const auto fits = [&](const Stage& stage) { return is_free(draft, stage, chain.after.size()); };
  if (!std::ranges::all_of(chain.after, fits) || !std::ranges::all_of(chain.before, fits))
    return std::nullopt;
  return chain;
}

}  // namespace lw::rules
