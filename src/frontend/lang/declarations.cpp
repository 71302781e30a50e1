#include "frontend/lang/declarations.h"

#include "support/base/error.h"

namespace lw::lang {
namespace {

void check_room(const Computation& computation, size_t more) {
  if (computation.tensors.size() + more > kMaxTensors) fail("more tensors than the limit of {}", kMaxTensors);
}

void append(Computation& computation, Stage stage, Role role, const std::optional<Shape>& strides) {
  computation.add_stage(std::move(stage), role);
  if (!strides) return;
  for (const Symbol output : computation.stages.back().outputs) computation.tensor(output).strides = *strides;
}

}  // namespace

void Declarations::add_input(Symbol name, DType type, Shape shape, Role role,
                             const std::optional<Shape>& strides) {
  check_room(computation, 1);
  if (shape.size() > kMaxRank) fail("{} has more dimensions than the limit of {}", name, kMaxRank);
  computation.add_input(name, type, std::move(shape), role);
  if (!strides) return;
  computation.tensor(name).strides = *strides;

  Computation alone{.tensors = {computation.tensor(name)}};
  alone.add_map(name.dot("unread"), {}, 0, Role::Output);
  validate(alone);
}

void Declarations::add_stage(Stage stage, const std::optional<Shape>& strides) {
  check_room(computation, stage.outputs.size());
  check(stage, strides);
  append(computation, std::move(stage), Role::Temporary, strides);
}

void Declarations::check(const Stage& stage, const std::optional<Shape>& strides) const {
  Computation alone;
  for (const Expr& load : stage.loads()) {
    const Tensor* read = computation.find(load.name());
    if (read != nullptr && alone.find(read->name) == nullptr)
      alone.add_input(read->name, read->type, read->shape);
  }
  append(alone, stage, Role::Output, strides);
  validate(alone);
}

}  // namespace lw::lang
