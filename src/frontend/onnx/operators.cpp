#include "frontend/onnx/operators.h"

#include <array>
#include <unordered_map>

namespace lw::importer {
namespace {

enum class Shapes : std::uint8_t { Fixed, MayBeOpen };

struct Family {
  std::vector<Operator> (*members)();
  Shapes shapes;
  Halves halves;
};

constexpr auto kFamilies = std::to_array<Family>({
    {activation_operators, Shapes::MayBeOpen, Halves::Widened},
    {arithmetic_operators, Shapes::MayBeOpen, Halves::Widened},
    {attention_operators, Shapes::MayBeOpen, Halves::Widened},
    {block_operators, Shapes::Fixed, Halves::Moved},
    {constant_operators, Shapes::MayBeOpen, Halves::Widened},
    {conversion_operators, Shapes::MayBeOpen, Halves::Rounded},
    {gather_operators, Shapes::MayBeOpen, Halves::Moved},
    {loss_operators, Shapes::Fixed, Halves::Widened},
    {matrix_operators, Shapes::MayBeOpen, Halves::Widened},
    {microsoft_quantization_operators, Shapes::MayBeOpen, Halves::Rounded},
    {normalization_operators, Shapes::MayBeOpen, Halves::Widened},
    {quantization_operators, Shapes::MayBeOpen, Halves::Rounded},
    {ranking_operators, Shapes::Fixed, Halves::Widened},
    {rearranging_operators, Shapes::MayBeOpen, Halves::Moved},
    {recurrent_operators, Shapes::Fixed, Halves::Widened},
    {reduction_operators, Shapes::MayBeOpen, Halves::Widened},
    {resampling_operators, Shapes::Fixed, Halves::Widened},
    {scatter_operators, Shapes::Fixed, Halves::Widened},
    {view_operators, Shapes::MayBeOpen, Halves::Moved},
    {window_operators, Shapes::Fixed, Halves::Widened},
});

}  // namespace

const Operator* find_operator(std::string_view name) {
  static const auto table = [] {
    std::unordered_map<std::string_view, Operator> operators;
    for (const Family& family : kFamilies) {
      for (Operator& member : family.members()) {
        member.follows_open_sizes = family.shapes == Shapes::MayBeOpen;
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
