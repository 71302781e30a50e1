#include "frontend/rewrite/lowering/stage_names.h"

#include <algorithm>

namespace lw::rise {

StageNames::StageNames(const Trace& trace, const Declarations& declarations)
    : declared_{declarations.output} {
  for (const Declarations::Input& input : declarations.inputs) declared_.insert(input.name);
  for (const Declarations::Hole& hole : declarations.holes) declared_.insert(hole.name);
  const bool has_one_output = std::ranges::count(trace.stages, Role::Output, &TracedStage::role) == 1;
  int outputs = 0;
  int temporaries = 0;
  const auto temporary = [&] { return unused(fmt::format("t{}", temporaries++)); };
  for (const TracedStage& stage : trace.stages) {
    if (stage.epilogue) tensors_[stage.outputs.front().dot("total")] = temporary();
    for (const Symbol traced : stage.outputs) {
      if (stage.role != Role::Output) {
        tensors_[traced] = temporary();
      } else {
        tensors_[traced] = has_one_output ? declarations.output
                                          : unused(fmt::format("{}_{}", declarations.output, outputs++));
      }
    }
  }
}

Symbol StageNames::unused(std::string name) const {
  while (declared_.contains(name)) name += '_';
  return name;
}

Symbol StageNames::operator[](Symbol traced) const {
  const auto found = tensors_.find(traced);
  return found == tensors_.end() ? traced : found->second;
}

Symbol StageNames::axis(const TracedStage& stage, const Expr& variable) const {
  const auto spatial = std::ranges::find(stage.axes, variable);
  return unused(spatial != stage.axes.end()
                    ? fmt::format("i{}", spatial - stage.axes.begin())
                    : fmt::format("k{}", std::ranges::find(stage.over, variable) - stage.over.begin()));
}

}  // namespace lw::rise
