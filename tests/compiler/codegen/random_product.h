#pragma once

#include "compiler/ir/computation.h"
#include "compiler/ir/dice.h"
#include "compiler/schedule/step.h"
#include "compiler/target/instructions.h"

namespace lw::testing {

/// Kernel text for a matrix product that an instruction can do.
std::string product_for(const Instruction& instruction, int64_t rows, int64_t columns, int64_t depth);

struct ScheduledProduct {
  std::string text;
  Schedule schedule;
};

/// Of random sizes, tiles and layouts, with a tensorized loop.
ScheduledProduct random_product(const Instruction& instruction, Dice& dice);

/// For integers, mostly the least and the greatest of their type. Floats are small and whole.
Scalar extreme_operand(const Tensor& input, int64_t offset);

}  // namespace lw::testing
