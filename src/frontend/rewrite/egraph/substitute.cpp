#include "frontend/rewrite/egraph/substitute.h"

#include "support/base/error.h"

namespace lw::rise {

Substitution::Substitution(EGraph& graph, std::vector<std::optional<ClassId>> values, size_t depth)
    : graph_(graph), values_(std::move(values)), depth_(depth) {
  if (values_.size() == depth_) unchanged_ = ~Variables{0} << depth_;
  for (size_t index = 0; index < values_.size(); ++index) {
    const std::optional<ClassId> value = values_[index];
    if (!value) continue;
    const Label& label = graph_.label(graph_.smallest(*value));
    if (label.primitive == Primitive::Variable && label.index == index) unchanged_ |= Variables{1} << index;
  }
}

ClassId Substitution::apply(ClassId id, size_t binders) {
  if (((graph_.facts(id).free >> binders) & ~unchanged_) == 0) return id;
  const std::uint64_t key = (binders << 32U) | id;
  if (const auto found = done_.find(key); found != done_.end()) return found->second;
  const NodeId node = graph_.smallest(id);
  const Label& label = graph_.label(node);
  if (label.primitive == Primitive::Variable) return done_[key] = replacement(label, binders);
  const std::span<const ClassId> old = graph_.children(node);
  std::array<ClassId, kMostChildren> children{};
  for (size_t i = 0; i < old.size(); ++i)
    children[i] = apply(old[i], binders + binders_in(label.primitive, i));
  return done_[key] = graph_.add_like(node, std::span(children).first(old.size()));
}

ClassId Substitution::replacement(const Label& old, size_t binders) {
  const size_t index = old.index - binders;
  if (index >= values_.size()) return graph_.add(variable(old.index - values_.size() + depth_, old.type));
  const std::optional<ClassId> value = values_[index];
  if (!value) internal_error("a variable has no value");
  return Substitution(graph_, {}, binders).apply(*value);
}

}  // namespace lw::rise
