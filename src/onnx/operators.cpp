#include "onnx/operators.h"

#include <unordered_map>

namespace lw::importer {

const Operator* find_operator(std::string_view name) {
  static const auto table = [] {
    std::unordered_map<std::string_view, Operator> operators;
    for (const auto family : {activation_operators, arithmetic_operators, constant_operators,
                              gather_operators, matrix_operators, normalization_operators,
                              rearranging_operators, reduction_operators, view_operators, window_operators}) {
      for (const Operator& member : family()) operators.emplace(member.name, member);
    }
    return operators;
  }();
  const auto found = table.find(name);
  return found == table.end() ? nullptr : &found->second;
}

}  // namespace lw::importer
