#include "session/engine/flow/routine.h"
#include <algorithm>
#include "frontend/ops/build.h"

namespace lw::engine {

const Array* RoutineCall::optional_tensor(size_t position) const {
  if (position >= inputs.size() || std::holds_alternative<std::monostate>(inputs[position])) return nullptr;
  if (!std::holds_alternative<Array>(inputs[position]))
    fail("input {} must be a tensor, not a sequence", position);
  return &std::get<Array>(inputs[position]);
}

const Array& RoutineCall::tensor(size_t position) const {
  const Array* array = optional_tensor(position);
  if (array == nullptr) fail("input {} is missing", position);
  return *array;
}

Sequence& RoutineCall::sequence(size_t position) {
  if (position >= inputs.size() || !std::holds_alternative<Sequence>(inputs[position]))
    fail("input {} must be a sequence", position);
  return std::get<Sequence>(inputs[position]);
}

const Routine* find_routine(std::string_view name) {
  static const std::vector<Routine> all = ops::joined(selection_routines(), sequence_routines());
  const auto found = std::ranges::find(all, name, &Routine::name);
  return found == all.end() ? nullptr : &*found;
}

}  // namespace lw::engine
