#include "compiler/codegen/random_product.h"

#include <fmt/format.h>

#include "compiler/codegen/kernel_check.h"

namespace lw::testing {

std::string product_for(const Instruction& instruction, int64_t rows, int64_t columns, int64_t depth) {
  std::string_view weight = "B[k, j]";
  if (instruction.saturates_pairs)
    weight = instruction.is_transposed() ? "bit_and(B[k, j], 15)" : "min(max(B[k, j], -64), 64)";
  return fmt::format(R"(input A: {0}[{3}, {5}]
const B: {1}[{5}, {4}]
W[k < {5}, j < {4}] = {6}
output C[i < {3}, j < {4}] = sum(k < {5}) {2}(A[i, k]) * {2}(W[k, j]))",
                     name_of(instruction.row_type), name_of(instruction.column_type),
                     name_of(instruction.sum_type), rows, columns, depth, weight);
}

ScheduledProduct random_product(const Instruction& instruction, Dice& dice) {
  const bool has_tiles = instruction.has_tiles();
  const int64_t height = has_tiles ? dice.pick({5, 16, 32}) : dice.between(1, 5);
  const int64_t width = has_tiles ? dice.pick({16, 32}) : dice.pick({3, 8, 16, 24});
  const int64_t steps = dice.one_in(5) ? instruction.depth - 1 : instruction.depth;
  const auto some_tiles = [&](int64_t tile) {
    return (tile * dice.between(1, 2)) + (dice.one_in(2) ? 0 : dice.between(1, tile));
  };
  const int64_t rows = some_tiles(height);
  const int64_t columns = some_tiles(width);
  Schedule schedule{step::Tile{{"C.i", "C.j", "C.k"}, {height, width, steps}},
                    step::Reorder{{"C.k.i", "C.i.i", "C.j.i"}}, step::Unroll{{"C.i.i"}},
                    step::Vectorize{"C.j.i"}, step::Tensorize{"C.k.i", std::string(instruction.name)}};
  // Gathering a whole tile of weights would take long to compile.
  if (has_tiles || !dice.one_in(3))
    schedule.insert(schedule.end(),
                    {step::Pack{"W", 1, width}, step::Pack{"W", 0, instruction.interleave()}});
  if (dice.one_in(4)) schedule.emplace_back(step::Reorder{{"C.k.o", "C.j.o"}});
  if (dice.one_in(2)) schedule.emplace_back(step::Parallel{{"C.i.o"}});
  if (!has_tiles && dice.one_in(3)) schedule.emplace_back(step::Unroll{{"C.k.o"}});
  return {product_for(instruction, rows, columns, some_tiles(steps)), schedule};
}

Scalar extreme_operand(const Tensor& input, int64_t offset) {
  const Scalar small = small_integer({.name = input.name, .type = DType::I64}, offset);
  if (is_float(input.type) || std::abs(small.integer()) < 2) return small.cast(input.type);
  return small.integer() < 0 ? Scalar::lowest(input.type) : Scalar::highest(input.type);
}

}  // namespace lw::testing
