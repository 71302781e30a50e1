#include "tuner/search/describe_stage.h"

#include <algorithm>

#include "compiler/ir/printer.h"

namespace lw::search {
namespace {

using loopwright::StageInfo;

std::vector<StageInfo::Loop> describe_loops(const Stage& stage, const std::vector<Axis>& axes) {
  std::vector<StageInfo::Loop> loops;
  loops.reserve(axes.size());
  for (const Axis& axis : axes)
    loops.push_back({rules::loop_name(stage, axis).str(), axis.name.str(), axis.extent});
  return loops;
}

std::vector<std::string> texts_of(const std::vector<Expr>& exprs) {
  std::vector<std::string> texts(exprs.size());
  std::ranges::transform(exprs, texts.begin(), [](const Expr& expr) { return to_text(expr); });
  return texts;
}

std::string definition_of(const LoopTree& tree, const Block& block) {
  Computation alone{.stages = {block.stage}};
  for (const Symbol output : block.stage.outputs) alone.tensors.push_back(tree.tensor(output));
  std::string line = to_text(alone);
  line.pop_back();
  const bool has_epilogue =
      std::ranges::any_of(block.results, [](const Expr& result) { return result.op() != Op::Var; });
  return has_epilogue ? fmt::format("{}, finally {}", line, fmt::join(texts_of(block.results), ", ")) : line;
}

}  // namespace

StageInfo describe_stage(const rules::Draft& draft, const Block& block) {
  const LoopTree& tree = draft.tree();
  const Stage& stage = block.stage;
  StageInfo info{.name = stage.name().str(),
                 .definition = definition_of(tree, block),
                 .spatial_loops = describe_loops(stage, stage.axes),
                 .is_output = std::ranges::any_of(
                     stage.outputs, [&](Symbol name) { return tree.tensor(name).role == Role::Output; }),
                 .is_recurrence = stage.is_recurrence(),
                 .lanes = static_cast<int>(draft.lanes(stage)),
                 .registers = static_cast<int>(draft.target().vector_registers),
                 .threads = draft.target().threads};
  if (const std::optional<Gpu>& gpu = draft.target().gpu) {
    info.is_gpu = true;
    info.registers = static_cast<int>(gpu->max_registers_per_thread);
    info.threads = static_cast<int>(gpu->max_threads);
  }
  if (stage.reduction) info.reduction_loops = describe_loops(stage, stage.reduction->axes);
  for (const Expr& load : block.loads()) {
    info.reads.push_back({load.name().str(), texts_of(load.args()), tree.tensor(load.name()).shape,
                          is_known_at_load(tree, load.name()),
                          std::ranges::count(stage.outputs, load.name()) > 0});
  }
  return info;
}

}  // namespace lw::search
