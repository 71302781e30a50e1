#include "session/export/size_code.h"
#include <map>
#include "compiler/ir/printer.h"
#include "session/model/binding.h"
#include "support/base/error.h"

namespace lw::exporter {
namespace {

std::string c_formula(const Expr& formula) {
  const auto operand = [&](size_t position) { return c_formula(formula.arg(position)); };
  const auto call = [&](std::string_view name) {
    return fmt::format("{}({}, {})", name, operand(0), operand(1));
  };
  const DType type = formula.type();
  const std::string_view c_type =
      is_float(type) ? (type == DType::F32 ? "float" : "double") : (type == DType::Bool ? "bool" : "int64_t");
  if (is_half(type)) fail("a library cannot work out the size {}", to_text(formula));
  switch (formula.op()) {
    case Op::Const:
      return is_float(type) ? fmt::format("({}){:a}", c_type, formula.value().real())
                            : fmt::format("INT64_C({})", formula.value().integer());
    case Op::Size: return fmt::format("slot[{}]", slot_of(formula));
    case Op::Cast: return fmt::format("({})({})", c_type, operand(0));
    case Op::Floor: return fmt::format("({})floor({})", c_type, operand(0));
    case Op::Ceil: return fmt::format("({})ceil({})", c_type, operand(0));
    case Op::Neg:
    case Op::Not: return fmt::format("({}{})", info(formula.op()).spelling, operand(0));
    case Op::Min:
    case Op::Max:
      return call(fmt::format("{}{}", is_float(type) ? "f" : "whole_", info(formula.op()).spelling));
    case Op::Div:
      return is_float(type) ? fmt::format("({} / {})", operand(0), operand(1)) : call("whole_quotient");
    case Op::Mod: return call("whole_remainder");
    case Op::Select: return fmt::format("({} ? {} : {})", operand(0), operand(1), operand(2));
    default: break;
  }
  if (info(formula.op()).precedence == 0) fail("a library cannot work out the size {}", to_text(formula));
  return fmt::format("({} {} {})", operand(0), info(formula.op()).spelling, operand(1));
}

std::string set_shape(std::string_view list, size_t index, std::span<const Expr> sizes) {
  std::string formulas;
  for (const Expr& size : sizes) formulas += c_formula(size) + ", ";
  return fmt::format("  set_shape(&{}[{}], {}, (const int64_t[]){{{}0}});\n", list, index, sizes.size(),
                     formulas);
}

/// `given` says, by the position of a number in a key, which of the caller's sizes it is.
std::string describing_statements(const model::DeclaredPlan& declared,
                                  const std::map<size_t, size_t>& given) {
  const model::ShapeRange range = declared.plan.range.value_or(model::ShapeRange(declared.example));
  std::string code;
  for (const auto& [number, slot] : range.slots()) {
    code += fmt::format("  slot[{}] = sizes[{}] / {};\n", number, given.at(slot.position), slot.scale);
    code += fmt::format("  if (slot[{0}] < {1} || slot[{0}] > {2}) return false;\n", number,
                        to_text(slot.size.arg(1)), to_text(slot.size.arg(2)));
  }
  for (const auto& [position, size] : given)
    code +=
        fmt::format("  if (sizes[{}] != {}) return false;\n", size, c_formula(range.formulas()[position]));
  for (const Expr& condition : range.conditions())
    code += fmt::format("  if (!{}) return false;\n", c_formula(condition));

  auto next = range.formulas().begin();
  for (size_t input = 0; const int64_t rank : declared.example.ranks)
    code += set_shape("inputs", input++, {std::exchange(next, next + rank), static_cast<size_t>(rank)});
  for (size_t position = 0; const model::OutputArray& output : declared.plan.outputs)
    code += set_shape("outputs", position++, output.open.empty() ? sizes_of(output.shape) : output.open);
  return code;
}

}  // namespace

std::string c_string(std::string_view text) {
  std::string literal = "\"";
  for (const unsigned char byte : text) {
    const bool is_plain = byte >= ' ' && byte <= '~' && byte != '"' && byte != '\\' && byte != '?';
    literal += is_plain ? std::string(1, static_cast<char>(byte)) : fmt::format("\\{:03o}", byte);
  }
  return literal + '"';
}

SizeCode size_code(const model::Model& model, const Options& options,
                   std::span<const model::DeclaredPlan> plans, std::string_view tensor_type) {
  SizeCode code;
  std::map<size_t, size_t> given;
  std::map<std::string, size_t> by_name;
  size_t first = 0;
  for (size_t input = 0; const model::Variations& variations : model::input_variations(model, options)) {
    for (size_t d = 0; d < variations.sizes.size(); ++d) {
      const std::optional<model::Variation>& size = variations.sizes[d];
      if (!size || !size->range) continue;
      const auto [entry, is_new] = by_name.emplace(size->name, by_name.size());
      given.emplace(first + d, entry->second);
      if (!is_new) continue;
      code.ranges += fmt::format("    {{{}, {}, {}, {}}},\n", c_string(size->name), size->range->least,
                                 size->range->typical, size->range->most);
      code.typical += fmt::format("{}, ", size->range->typical);
    }
    const auto rank = static_cast<size_t>(plans.front().example.ranks[input++]);
    code.most_dimensions = std::max(code.most_dimensions, rank);
    first += rank;
  }
  code.count = by_name.size();

  for (size_t number = 0; const model::DeclaredPlan& declared : plans) {
    code.functions += fmt::format(
        "static bool describe_{0}(const int64_t sizes[], int64_t slot[], {1} inputs[], {1} outputs[]) "
        "{{\n{2}  return true;\n}}\n",
        number++, tensor_type, describing_statements(declared, given));
    for (const model::OutputArray& output : declared.plan.outputs)
      code.most_dimensions = std::max(code.most_dimensions, output.shape.size());
  }
  return code;
}

}  // namespace lw::exporter
