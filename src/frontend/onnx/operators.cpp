#include "frontend/onnx/operators.h"

#include <array>
#include <unordered_map>

namespace lw::importer {
namespace {

struct Family {
  std::vector<Operator> (*members)();

  Halves halves;
};

constexpr auto kFamilies = std::to_array<Family>({
    {activation_operators, Halves::Widened},
    {arithmetic_operators, Halves::Widened},
    {attention_operators, Halves::Widened},
    {block_operators, Halves::Moved},
    {block_quantization_operators, Halves::Widened},
    {constant_operators, Halves::Widened},
    {conversion_operators, Halves::Rounded},
    {flow_operators, Halves::Moved},
    {gather_operators, Halves::Moved},
    {loss_operators, Halves::Widened},
    {matrix_operators, Halves::Widened},
    {microsoft_attention_operators, Halves::Widened},
    {microsoft_decoder_operators, Halves::Widened},
    {microsoft_fused_operators, Halves::Widened},
    {microsoft_quantization_operators, Halves::Rounded},
    {normalization_operators, Halves::Widened},
    {quantization_operators, Halves::Rounded},
    {random_operators, Halves::Rounded},
    {ranking_operators, Halves::Widened},
    {rearranging_operators, Halves::Moved},
    {recurrent_operators, Halves::Widened},
    {reduction_operators, Halves::Widened},
    {region_operators, Halves::Widened},
    {resampling_operators, Halves::Widened},
    {scatter_operators, Halves::Widened},
    {signal_operators, Halves::Widened},
    {view_operators, Halves::Moved},
    {window_operators, Halves::Widened},
});

}  // namespace

const Operator* find_operator(std::string_view name) {
  static const auto table = [] {
    std::unordered_map<std::string_view, Operator> operators;
    for (const Family& family : kFamilies) {
      for (Operator& member : family.members()) {
        member.halves = family.halves;
        operators.emplace(member.name, member);
      }
    }
    return operators;
  }();
  const auto found = table.find(name);
  return found == table.end() ? nullptr : &found->second;
}

}  // namespace lw::importer
