#include "compiler/schedule/replay.h"

#include "compiler/ir/printer.h"
#include "compiler/schedule/apply_step.h"
#include "compiler/schedule/legality.h"
#include "support/base/error.h"

namespace lw::inline schedule {

int64_t number_in(const Expr& number, int64_t lowest, int64_t highest, std::string_view meaning) {
  const auto value = number.as_integer();
  if (!value || *value < lowest || *value > highest) {
    fail("{} must be from {} to {}, not {}", meaning, lowest, highest, to_text(number));
  }
  return *value;
}

void require_temporary(const LoopTree& tree, const Stage& stage) {
  for (const Symbol output : stage.outputs) {
    if (tree.tensor(output).role == Role::Output)
      fail("{} is an output, which is stored whole as declared", output);
  }
}

void apply_step(LoopTree& tree, const Step& step) {
  try {
    std::visit([&](const auto& kind) { lw::apply(tree, kind); }, step);
  } catch (const Error& error) {
    fail("{}: {}", to_text(step), error.what());
  }
}

LoopTree replay(const Computation& computation, const Schedule& schedule) {
  LoopTree tree(computation);
  for (const Step& step : schedule) apply_step(tree, step);
  check_legal(tree);
  return tree;
}

}  // namespace lw::inline schedule
