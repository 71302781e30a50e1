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

std::string set_sizes(std::string_view list, size_t index, std::span<const Expr> sizes) {
  std::string lines;
  for (size_t d = 0; d < sizes.size(); ++d) {
    if (is_open(sizes[d]))
      lines += fmt::format("  set_size(&{}[{}], {}, {});\n", list, index, d, c_formula(sizes[d]));
  }
  return lines;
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

SizeCode size_code(const model::Model& model, const Options& options, const model::ModelPlan& plan) {
  SizeCode code;
  if (!plan.range) return code;
  const model::ShapeRange& range = *plan.range;

  // By the position of a number in a key: which of the caller's sizes it is.
  std::map<size_t, size_t> given;
  std::map<std::string, size_t> by_name;
  std::string checks;
  size_t first = 0;
  for (size_t input = 0; const model::Variations& variations : model::input_variations(model, options)) {
    for (size_t d = 0; d < variations.sizes.size(); ++d) {
      const std::optional<model::Variation>& size = variations.sizes[d];
      if (!size || !size->range) continue;
      const auto [entry, is_new] = by_name.emplace(size->name, by_name.size());
      given.emplace(first + d, entry->second);
      checks += fmt::format("  if (sizes[{}] != {}) return false;\n", entry->second,
                            c_formula(range.formulas()[first + d]));
      if (!is_new) continue;
      code.ranges += fmt::format("    {{{}, {}, {}, {}}},\n", c_string(size->name), size->range->least,
                                 size->range->typical, size->range->most);
      code.typical += fmt::format("{}, ", size->range->typical);
    }
    const auto rank = static_cast<size_t>(range.example().ranks[input]);
    code.to_shapes += set_sizes("inputs", input++, std::span(range.formulas()).subspan(first, rank));
    first += rank;
  }
  code.count = by_name.size();

  for (const auto& [number, slot] : range.slots()) {
    code.to_slots +=
        fmt::format("  slot[{}] = sizes[{}] / {};\n", number, given.at(slot.position), slot.scale);
    code.to_slots += fmt::format("  if (slot[{0}] < {1} || slot[{0}] > {2}) return false;\n", number,
                                 to_text(slot.size.arg(1)), to_text(slot.size.arg(2)));
  }
  code.to_slots += checks;
  for (const Expr& condition : range.conditions())
    code.to_slots += fmt::format("  if (!{}) return false;\n", c_formula(condition));
  for (size_t output = 0; output < plan.outputs.size(); ++output)
    code.to_shapes += set_sizes("outputs", output, plan.outputs[output].open);
  return code;
}

}  // namespace lw::exporter
