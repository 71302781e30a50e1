#include "loopwright/einsum.h"

#include <fmt/format.h>

#include <algorithm>

#include "frontend/ops/einsum.h"

namespace lw::model {
namespace {

using loopwright::EinsumOperand;

/// The narrowest type that holds every value of the operands' types, or else f64.
DType promoted_type(const std::vector<EinsumOperand>& operands) {
  const auto holds = [](DType wide, DType type) {
    if (type == wide || type == DType::Bool) return true;
    if (bits_of(wide) <= bits_of(type)) return false;
    return is_float(wide) || (is_integer(type) && (is_signed_integer(wide) || !is_signed_integer(type)));
  };
  using enum DType;
  for (const DType wide : {Bool, I8, U8, I16, U16, F16, BF16, I32, U32, I64, U64, F32}) {
    if (std::ranges::all_of(operands, [&](const EinsumOperand& x) { return holds(wide, x.type); })) {
      return wide;
    }
  }
  return F64;
}

std::string axes_text(const ops::Einsum& plan, ops::Einsum::Labels labels) {
  for (std::string& label : labels) label += fmt::format(" < {}", plan.extents.at(label));
  return fmt::to_string(fmt::join(labels, ", "));
}

std::string kernel_text(const ops::Einsum& plan, const std::vector<EinsumOperand>& operands) {
  const DType type = promoted_type(operands);
  // Bools have no arithmetic, so "any of all" is the largest product of bytes.
  DType working = type == DType::Bool ? DType::U8 : type;
  if (is_half(type)) working = DType::F32;
  std::string text;
  std::vector<std::string> elements;
  const auto element = [&](const std::string& name) {
    return fmt::format("{}[{}]", name, fmt::join(plan.indices[elements.size()], ", "));
  };
  const auto converted = [](const std::string& value, DType from, DType to) {
    return from == to ? value : fmt::format("{}({})", name_of(to), value);
  };
  for (const EinsumOperand& operand : operands) {
    const std::string name = fmt::format("x{}", elements.size());
    text += fmt::format("input {}: {}{}\n", name, name_of(operand.type), shape_text(operand.shape));
    elements.push_back(converted(element(name), operand.type, working));
  }
  for (const ops::Einsum::Step& step : plan.steps) {
    std::string value = elements[step.factors.front()];
    if (step.factors.size() > 1) value += " * " + elements[step.factors.back()];
    if (!step.summed.empty())
      value =
          fmt::format("{}({}) {}", type == DType::Bool ? "max" : "sum", axes_text(plan, step.summed), value);
    const bool is_last = &step == &plan.steps.back();
    const std::string name = is_last ? "output out" : fmt::format("t{}", elements.size() - operands.size());
    text += fmt::format("{}[{}] = {}\n", name, axes_text(plan, plan.indices[elements.size()]),
                        is_last ? converted(value, working, type) : value);
    elements.push_back(element(name));
  }
  return text;
}

}  // namespace
}  // namespace lw::model

std::string loopwright::einsum_text(std::string_view subscripts, const std::vector<EinsumOperand>& operands) {
  std::vector<Shape> shapes(operands.size());
  std::ranges::transform(operands, shapes.begin(), &EinsumOperand::shape);
  return lw::model::kernel_text(lw::ops::Einsum(subscripts, shapes), operands);
}
